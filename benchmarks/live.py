"""Play a clip as a 30 fps camera with a viewer connected, and report latency and memory.

python benchmarks/live.py CLIP [--size 640x480] [--seconds 60] [--chromium]
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import inputs
import psutil

from steadybrush.cli.options import parse_size

REPORT_COUNT = 10


class PageClient:
    """Requests frames as the page does, without the cost of drawing them."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self.frame_count = 0
        self._connection, self._token_query = HTTPConnection(parts.netloc), parts.query
        self._frame_number = ""

    def fetch_frame(self) -> None:
        self._connection.request("GET", f"/frame?{self._token_query}&after={self._frame_number}")
        response = self._connection.getresponse()
        self._frame_number = response.getheader("X-Frame", self._frame_number)
        self.frame_count += bool(response.read())

    def fetch_state(self) -> dict[str, float]:
        self._connection.request("GET", f"/state?{self._token_query}")
        return json.load(self._connection.getresponse())


def report_statistics(
    job: subprocess.Popen[str], address: str, seconds: float, *, fetches_frames: bool
) -> None:
    client, start_time = PageClient(address), time.monotonic()
    print("| Seconds | fps | Latency, ms | Frames fetched | Memory, MB |\n" + "| --- " * 5 + "|")
    for report_index in range(1, REPORT_COUNT):
        while time.monotonic() - start_time < seconds * report_index / REPORT_COUNT:
            if fetches_frames:
                client.fetch_frame()
            else:
                time.sleep(0.2)
        state, memory_bytes = client.fetch_state(), psutil.Process(job.pid).memory_info().rss
        cells = (
            time.monotonic() - start_time,
            state["fps"],
            state["latency_ms"],
            client.frame_count,
            memory_bytes / 1e6,
        )
        print(f"| {' | '.join(f'{cell:.0f}' for cell in cells)} |", flush=True)
    with suppress(OSError):
        while fetches_frames and job.poll() is None:
            client.fetch_frame()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--size", default="640x480")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument(
        "--chromium", action="store_true", help="view in a real browser on this machine"
    )
    arguments = parser.parse_args()
    with ExitStack() as stack:
        camera = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "camera.mkv"
        inputs.write_clip(
            arguments.clip, camera, parse_size(arguments.size, option="--size"), 300, codec="mjpeg"
        )
        options = ["--loop", "--port", "0", "--duration", str(arguments.seconds), "--json"]
        command = [sys.executable, "-m", "steadybrush", "live", camera, *options]
        job = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        address = next(line.split()[1] for line in job.stderr if line.startswith("open "))
        if arguments.chromium:
            from playwright.sync_api import sync_playwright

            rule = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            playwright = stack.enter_context(sync_playwright())
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=[rule]
            )
            browser.new_page().goto(address)
        report_statistics(job, address, arguments.seconds, fetches_frames=not arguments.chromium)
        print(job.stderr.read(), end="")


if __name__ == "__main__":
    main()
