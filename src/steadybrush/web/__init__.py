"""The local HTTP server and its pages."""
