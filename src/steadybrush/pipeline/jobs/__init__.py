"""File, batch and live jobs: each connects a source, the stylizer and sinks."""
