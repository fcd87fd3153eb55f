"""Time every feature through the command line and the API, beside the peer in the same run.

python benchmarks/speed.py PEER.onnx CLIP [--only WORD ...]

CLIP should be sharp, at least 720p, and one that nothing was tuned on.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import inputs
import peer
from PIL import Image

import steadybrush
from steadybrush import Look, Recipe, Stylizer
from steadybrush.pipeline.media.frame import Size
from steadybrush.pipeline.sources.files import read_first_frame

HD = (1280, 720)


@dataclass(frozen=True)
class Benchmark:
    name: str
    command: list[object]
    call: Callable[[], object] | None = None
    create_input: Callable[[], object] = lambda: None
    frames: list[Size] = field(default_factory=list)
    """The frame sizes that the peer would have to stylize."""


def list_benchmarks(clip: Path) -> Iterator[Benchmark]:
    still = Image.fromarray(read_first_frame(clip).pixels)

    def create_video_benchmark(
        name: str,
        size: Size,
        frame_count: int,
        *flags: object,
        style: str = "udnie",
        look: Look | None = None,
        options: dict[str, object] | None = None,
        **clip_options: object,
    ) -> Benchmark:
        path = Path(
            f"{size}-{frame_count}-{sorted(clip_options)}.mp4".replace("[", "").replace("]", "")
        )
        return Benchmark(
            name,
            ["stylize", path, "-s", style, "-o", "out.mp4", "--overwrite", *flags],
            lambda: steadybrush.stylize(
                path,
                "out.mp4",
                style=Stylizer(style, look=look or Look()),
                overwrite=True,
                **options or {},
            ),
            lambda: (
                path.exists() or inputs.write_clip(clip, path, size, frame_count, **clip_options)
            ),
            [size] * frame_count,
        )

    def create_photo_benchmark(name: str, sizes: list[Size]) -> Benchmark:
        def write_photos() -> None:
            Path(name).mkdir()
            for index, size in enumerate(sizes):
                still.resize(size).save(f"{name}/{index}.jpg")

        call = partial(steadybrush.stylize_many, name, style="udnie", overwrite=True)
        return Benchmark(
            name, ["stylize", name, "-s", "udnie", "--overwrite"], call, write_photos, sizes
        )

    still.resize((512, 288)).save("painting.jpg")
    still.convert("L").save("mask.png")
    yield Benchmark("--help", ["--help"])
    yield create_video_benchmark("start-up: one 720p frame, first time", HD, 1)
    yield create_video_benchmark("start-up: one 720p frame, again", HD, 1)
    yield create_video_benchmark("720p, 1 s", HD, 30)
    yield create_video_benchmark("720p, 10 s", HD, 300)
    yield create_video_benchmark("360p, 10 s", (640, 360), 300)
    yield create_video_benchmark("1080p, 3 s", (1920, 1080), 90)
    yield create_video_benchmark("4K, 1 s", (3840, 2160), 30)
    yield create_video_benchmark("720p, 3 s", HD, 90)
    yield create_video_benchmark(
        "the same, --strength", HD, 90, "--strength", 0.7, look=Look(strength=0.7)
    )
    yield create_video_benchmark(
        "the same, --keep-colors", HD, 90, "--keep-colors", look=Look(keep_colors=True)
    )
    yield create_video_benchmark(
        "the same, --brush-size 2", HD, 90, "--brush-size", 2, look=Look(brush_size=2)
    )
    yield create_video_benchmark(
        "the same, --mask", HD, 90, "--mask", "mask.png", options={"mask": "mask.png"}
    )
    yield create_video_benchmark(
        "the same, --side-by-side", HD, 90, "--side-by-side", options={"side_by_side": True}
    )
    yield create_video_benchmark("the same, HDR", HD, 90, hdr=True)
    yield create_video_benchmark("the same, rotated", HD, 90, degrees=90)
    yield create_video_benchmark(
        "the paper's RNN, 360p, 1 s", (640, 360), 30, style="starry-night-rnn"
    )
    yield create_photo_benchmark("a 12 MP photo", [(4000, 3000)])
    yield create_photo_benchmark("200 photos of 320×240", [(320, 240)] * 200)
    yield create_photo_benchmark(
        "50 photos of 50 sizes", [(320 + 4 * index, 240) for index in range(50)]
    )
    short_clip = create_video_benchmark("", (640, 480), 90)
    source = short_clip.command[1]
    yield Benchmark(
        "live, 640×480, 3 s",
        ["live", source, "--port", 0],
        partial(steadybrush.live, source, port=0),
        short_clip.create_input,
    )
    yield Benchmark(
        "evaluate, 25 frames",
        ["evaluate", source, source, "--painting", "painting.jpg", "--frames", 25],
        partial(steadybrush.evaluate, source, source, painting="painting.jpg", max_frames=25),
        short_clip.create_input,
    )
    yield Benchmark(
        "train, 20 steps",
        ["train", "painting.jpg", "-o", "mine.onnx", "--steps", 20, "--overwrite"],
        partial(
            steadybrush.train, "painting.jpg", "mine.onnx", recipe=Recipe(steps=20), overwrite=True
        ),
    )
    for name in ("a.onnx", "a.engine"):
        call = partial(steadybrush.export_style, "udnie", name, overwrite=True)
        yield Benchmark(
            f"export to {Path(name).suffix}", ["export", "udnie", "-o", name, "--overwrite"], call
        )


def measure_seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path)
    parser.add_argument("clip", type=Path)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="run the rows with one of these in their names"
    )
    arguments = parser.parse_args()
    clip, measure_peer = arguments.clip.resolve(), peer.create_timer(arguments.peer, HD)
    print("| Work | Command, s | API, s | Peer, s | Peer / command |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["STEADYBRUSH_CACHE"] = directory
        for benchmark in list_benchmarks(clip):
            if not any(word in benchmark.name for word in arguments.only):
                continue
            benchmark.create_input()
            command = [sys.executable, "-m", "steadybrush", *map(str, benchmark.command)]
            previous_frame_seconds = measure_peer()
            command_seconds = measure_seconds(
                partial(subprocess.run, command, check=True, capture_output=True)
            )
            # A shared machine's speed varies, and a slow run of the peer would inflate the ratio.
            frame_seconds = min(previous_frame_seconds, measure_peer())
            cells = [
                benchmark.name,
                f"{command_seconds:.2f}",
                f"{measure_seconds(benchmark.call):.2f}" if benchmark.call else "",
                "",
                "",
            ]
            if benchmark.frames:
                # Timed at 720p and scaled by area, which its time follows.
                peer_total_seconds = (
                    frame_seconds * sum(w * h for w, h in benchmark.frames) / (HD[0] * HD[1])
                )
                cells[3:] = (
                    f"{peer_total_seconds:.0f}",
                    f"{peer_total_seconds / command_seconds:.1f}",
                )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
