"""Test helpers: generated media, background servers and backend parametrization."""
