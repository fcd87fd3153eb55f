"""From a network to a style file, and from a style file to its variants."""
