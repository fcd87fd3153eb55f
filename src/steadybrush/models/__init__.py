"""The torch modules: each architecture's complete inference pass."""
