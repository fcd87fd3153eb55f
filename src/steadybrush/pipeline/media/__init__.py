"""What sources, the stylizer and sinks share: frames, color, codecs and timestamps."""
