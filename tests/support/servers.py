"""Background jobs that serve a page, an HTTP client, and loopback servers for a job to read."""

import io
import json
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from PIL import Image


class BackgroundRun:
    def __init__(self):
        self.address, self.notes, self.result = None, [], None

    def get_url(self, route):
        """Return the URL of `route`, such as `frame?compare`, with the page's token."""
        parts, (path, _, query) = urlsplit(self.address), route.partition("?")
        query = f"{parts.query}&{query}".removesuffix("&")
        return parts._replace(path=path, query=query).geturl()

    def fetch_state(self, **changes):
        return json.loads(fetch_url(self.get_url("state"), changes or None))

    def fetch_image(self, route="frame"):
        content = wait_until(lambda: fetch_url(self.get_url(route)))
        return np.array(Image.open(io.BytesIO(content)))


@contextmanager
def run_in_background(job, *arguments, **options):
    """Yield a BackgroundRun once its page is served. On exit, stop the job and set `result`."""
    run, stop, address = BackgroundRun(), threading.Event(), Future()
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(
            job,
            *arguments,
            stop=stop,
            on_page=address.set_result,
            on_note=run.notes.append,
            **{"port": 0} | options,
        )
        try:
            wait([result, address], return_when="FIRST_COMPLETED")
            run.address = (address if address.done() else result).result()
            yield run
        finally:
            stop.set()
        run.result = result.result()


def wait_until(predicate, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
        time.sleep(0.02)
    return result


@contextmanager
def serve_http(handler_class, tls_context=None):
    """Yield the port of a loopback server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler_class) as server:
        server.handle_error = lambda *_: None
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def serve_mjpeg_camera(frame):
    """Serve `camera.frame` at 25 fps at `camera.url`. Setting it to None disconnects."""
    camera = SimpleNamespace(frame=frame)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=next")
            self.end_headers()
            with suppress(OSError):
                while (pixels := camera.frame) is not None:
                    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=95)
                    header = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}"
                    self.wfile.write(f"{header}\r\n\r\n".encode() + jpeg.getvalue() + b"\r\n")
                    time.sleep(0.04)

        def log_message(self, *_):
            pass

    with serve_http(Handler) as port:
        camera.url = f"http://me:secret@127.0.0.1:{port}/video"
        try:
            yield camera
        finally:
            camera.frame = None


def fetch_url(url, body=None, **headers):
    data = body and json.dumps(body).encode()
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    with build_opener(ProxyHandler({})).open(Request(url, data, headers)) as response:
        return response.read()


def fetch_status(url, body=None, **headers):
    try:
        fetch_url(url, body, **headers)
    except HTTPError as error:
        error.close()
        return error.code
    return 200
