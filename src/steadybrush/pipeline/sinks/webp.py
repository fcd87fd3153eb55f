"""Correct the last delay of an animated WebP."""

_RIFF_HEADER_BYTES, _CHUNK_HEADER_BYTES = 12, 8
# In an ANMF chunk, the 24-bit duration follows the frame's position and size.
_DURATION_OFFSET, _DURATION_BYTES = _CHUNK_HEADER_BYTES + 12, 3


def set_total_duration(webp: bytes, milliseconds: int) -> bytes:
    """Give the last frame the time that remains of `milliseconds`.

    FFmpeg does not tell libwebp when the animation ends, so that frame has the mean delay.
    """
    content, position = bytearray(webp), _RIFF_HEADER_BYTES
    fields: list[slice] = []
    while position < len(content):
        if content.startswith(b"ANMF", position):
            start = position + _DURATION_OFFSET
            fields.append(slice(start, start + _DURATION_BYTES))
        size = int.from_bytes(content[position + 4 : position + _CHUNK_HEADER_BYTES], "little")
        position += _CHUNK_HEADER_BYTES + size + size % 2
    if fields:
        milliseconds -= sum(int.from_bytes(content[field], "little") for field in fields[:-1])
        content[fields[-1]] = min(milliseconds, 2**24 - 1).to_bytes(_DURATION_BYTES, "little")
    return bytes(content)
