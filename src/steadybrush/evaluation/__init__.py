"""Evaluate any tool's output. Only `job` and `study` can be imported without the `train` extra."""
