"""The OpenVINO backend, with its graph rewrites."""
