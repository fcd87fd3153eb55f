"""Errors, atomic file writes, threads and optional imports."""
