"""The style file format and the bundled styles."""
