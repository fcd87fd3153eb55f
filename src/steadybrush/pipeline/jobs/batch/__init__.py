"""Batch jobs: output naming, the manifest of finished files, and workers."""
