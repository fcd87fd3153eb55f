"""Frames flow from a source, through the stylizer, to a sink. Only `jobs` connects the three."""
