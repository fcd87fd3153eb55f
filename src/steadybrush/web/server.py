"""An HTTP server for one private page, running in its own thread."""

import asyncio
import ipaddress
import logging
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web

from steadybrush.common.errors import DeviceError, OptionError, format_error
from steadybrush.web.access import create_access_middleware
from steadybrush.web.tokens import MIN_TOKEN_LENGTH, create_token, load_token

PAGES_DIRECTORY = Path(__file__).parent / "pages"
_SHUTDOWN_TIMEOUT_SECONDS = 0.2
_CALL_TIMEOUT_SECONDS = 30
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@contextmanager
def serve_page(
    routes: list[web.RouteDef], *, page: str, host: str, port: int, token: str | None
) -> Iterator[str]:
    """Serve `page` at the root, and yield its URL, which contains the token.

    Without `token`, a loopback page uses the user's stored one. Any other `host` gets a new one,
    so that the stored token never crosses a network.
    """
    if token is not None and len(token) < MIN_TOKEN_LENGTH:
        raise OptionError(f"`token` is too short; give {MIN_TOKEN_LENGTH} characters or more")
    with _open_listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        ip = ipaddress.ip_address(address)
        is_owner_only = ip.is_loopback and not token
        token = token or (load_token(Path(page).stem) if is_owner_only else create_token())

        async def get_page(_: web.Request) -> web.FileResponse:
            return web.FileResponse(PAGES_DIRECTORY / page)

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        app = web.Application(
            middlewares=[create_access_middleware(token, is_owner_only=is_owner_only)]
        )
        app.add_routes([web.get("/", get_page), web.static("/pages", PAGES_DIRECTORY), *routes])
        app.on_response_prepare.append(add_headers)
        # A malformed request must not print a traceback.
        logger = logging.Logger("steadybrush", logging.CRITICAL)
        runner = web.AppRunner(
            app, access_log=None, logger=logger, shutdown_timeout=_SHUTDOWN_TIMEOUT_SECONDS
        )
        loop = asyncio.new_event_loop()

        def run_on_server(coroutine: Coroutine[Any, Any, None]) -> None:
            """Not in the caller's thread, which may have a running loop, as a notebook does."""
            asyncio.run_coroutine_threadsafe(coroutine, loop).result(_CALL_TIMEOUT_SECONDS)

        thread = threading.Thread(target=loop.run_forever, name="steadybrush-server")
        thread.start()
        with ExitStack() as stack:
            stack.callback(loop.close)
            stack.callback(thread.join)
            stack.callback(loop.call_soon_threadsafe, loop.stop)
            run_on_server(runner.setup())
            stack.callback(lambda: run_on_server(runner.cleanup()))
            run_on_server(web.SockSite(runner, listener).start())
            # Not localhost, which may resolve to another user's listener on the other IP version.
            name = address if ip.is_loopback else host
            name = socket.gethostname() if ip.is_unspecified else name
            query = f"?token={quote(token, safe='')}"
            yield f"http://{f'[{name}]' if ':' in name else name}:{port}/{query}"


async def read_json_body(request: web.Request) -> dict[str, Any]:
    try:
        body = await request.json()
    except ValueError:
        body = None
    # A cross-site form cannot send this content type.
    if request.content_type != "application/json" or not isinstance(body, dict):
        raise web.HTTPBadRequest(text="send a JSON object")
    return body


def _open_listener(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise OptionError(f"`port` is {port}; give a number from 1 to 65535, or 0 for any free one")
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise DeviceError(
            f"cannot serve on {host} port {port}: {format_error(error).partition(' (while')[0]}; "
            "stop the program that has it, or choose another `port` or `host`"
        ) from error
