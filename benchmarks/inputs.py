"""Benchmark inputs of any size and length, made from one clip."""

from itertools import cycle, islice
from pathlib import Path

import av

from steadybrush.pipeline.media.frame import Size

_PIXEL_FORMATS = {"libx264": "yuv420p", "mjpeg": "yuvj420p"}


def write_clip(
    source: Path,
    path: Path,
    size: Size,
    frame_count: int,
    *,
    codec: str = "libx264",
    hdr: bool = False,
    degrees: int = 0,
) -> Path:
    """30 fps, playing the source's start forwards and backwards so that it has no cut."""
    with av.open(source) as container:
        frames = list(islice(container.decode(video=0), min(frame_count, 90)))
    with av.open(path, "w") as output:
        options = {"preset": "veryfast"} if codec == "libx264" else {"b": "20M"}
        stream = output.add_stream(codec, 30, options, width=size[0], height=size[1])
        encoder = stream.codec_context
        encoder.pix_fmt = "yuv420p10le" if hdr else _PIXEL_FORMATS[codec]
        if hdr:
            encoder.color_trc, encoder.color_primaries, encoder.colorspace = 18, 9, 9
        if degrees:
            stream.set_display_rotation(degrees)
        for index, frame in enumerate(islice(cycle(frames + frames[-2:0:-1]), frame_count)):
            output_frame = av.VideoFrame.from_ndarray(
                frame.to_ndarray(width=size[0], height=size[1], format="rgb24")
            )
            output_frame.pts = index
            output.mux(stream.encode(output_frame))
        output.mux(stream.encode(None))
    return path
