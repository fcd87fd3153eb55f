"""Generate clips, and read outputs back without steadybrush."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

SAMPLE_RATE = 48_000


def create_scene(width, height, seed=0):
    """Smooth random color, with features at several scales."""
    rng = np.random.default_rng(seed)
    layers = []
    for cell_size in (40, 10):
        noise = rng.integers(0, 256, (height // cell_size + 2, width // cell_size + 2, 3), np.uint8)
        layers.append(Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC))
    return np.array(Image.blend(*layers, 0.4))


def create_pan(count, width=96, height=64, step=1, seed=0):
    scene = create_scene(width + count * step, height, seed)
    return [scene[:, index * step :][:, :width].copy() for index in range(count)]


def write_clip(
    path,
    frames=None,
    *,
    milliseconds=None,
    codec="libx264",
    audio_codecs=(),
    prepare=None,
    **open_options,
):
    """Each of `audio_codecs` adds a track that is silent except for a beep from 0.2 to 0.3 s.

    `prepare` receives the container and the video stream before the header is written.
    """
    frames = create_pan(12) if frames is None else frames
    milliseconds = milliseconds or [40 * index for index in range(len(frames))]
    with av.open(f"file:{path}", "w", **open_options) as output:
        video = output.add_stream(codec, 25, {"crf": "8"})
        encoder = video.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = "yuv444p" if encoder.height % 2 or encoder.width % 2 else "yuv420p"
        encoder.time_base = Fraction(1, 1000)
        tracks = [output.add_stream(name, SAMPLE_RATE, layout="mono") for name in audio_codecs]
        if prepare:
            prepare(output, video)
        for pixels, pts in zip(frames, milliseconds, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            frame.pts, frame.time_base = pts, encoder.time_base
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
        for track in tracks:
            seconds = np.arange(SAMPLE_RATE * (milliseconds[-1] + 40) // 1000) / SAMPLE_RATE
            wave = 0.5 * np.sin(seconds * 2 * np.pi * 880) * (np.abs(seconds - 0.25) < 0.05)
            frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, 0, Fraction(1, SAMPLE_RATE)
            output.mux(track.encode(frame) + track.encode(None))
    return path


def read_frames(path):
    with av.open(f"file:{path}") as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def read_frame_times(path):
    with av.open(f"file:{path}") as container:
        return [frame.time for frame in container.decode(video=0)]


def find_beep_time(path, track=0):
    resampler = av.AudioResampler("flt", "mono")
    with av.open(f"file:{path}") as container:
        for decoded in container.decode(audio=track):
            for frame in resampler.resample(decoded):
                if (loud_indices := np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.2)).size:
                    return frame.time + loud_indices[0] / frame.sample_rate
    return None


def compute_difference(first, second):
    """Mean absolute difference, in levels."""
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()
