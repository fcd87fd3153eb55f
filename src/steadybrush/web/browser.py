"""Open a page without its token on the browser's command line, which other users can read."""

import threading
import time
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from steadybrush.web.peers import is_other_user
from steadybrush.web.tokens import create_token

_LAUNCH_TIMEOUT_SECONDS = 60


def open_in_browser(address: str) -> None:
    """Give the browser a loopback URL that redirects to `address` once. It does not block."""
    unused_paths = [path := f"/{create_token()}"]

    class RedirectHandler(BaseHTTPRequestHandler):
        timeout = _LAUNCH_TIMEOUT_SECONDS

        def do_GET(self) -> None:
            is_owner = not is_other_user(self.client_address, self.connection.getsockname())
            if not is_owner or self.path not in unused_paths:
                self.send_error(HTTPStatus.FORBIDDEN)
                return
            unused_paths.clear()
            self.send_response(HTTPStatus.SEE_OTHER)
            self.send_header("Location", address)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    # Threaded, because a browser opens idle connections in advance.
    server = ThreadingTCPServer(("127.0.0.1", 0), RedirectHandler)
    server.daemon_threads, server.timeout = True, 0.2

    def serve_until_used() -> None:
        deadline = time.monotonic() + _LAUNCH_TIMEOUT_SECONDS
        with server:
            while unused_paths and time.monotonic() < deadline:
                server.handle_request()

    threading.Thread(target=serve_until_used, name="steadybrush-redirect", daemon=True).start()
    url = f"http://127.0.0.1:{server.server_address[1]}{path}"
    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
