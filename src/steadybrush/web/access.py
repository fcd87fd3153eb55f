"""Decide which requests may use a page."""

import secrets
from functools import lru_cache

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from steadybrush.web.peers import is_other_user

_CACHED_CONNECTION_COUNT = 64


def create_access_middleware(token: str, *, is_owner_only: bool) -> Middleware:
    """Every request needs `token` in its query, except for the scripts and style sheets.

    There is no cookie, because a browser would send it to any user's server on another port.
    With `is_owner_only`, a request must also name a loopback host and come from this user.
    """

    @lru_cache(_CACHED_CONNECTION_COUNT)
    def is_owner(transport: object, client: tuple[str, int], server: tuple[str, int]) -> bool:
        """`transport` is in the cache key, since a later connection may reuse the port."""
        return not is_other_user(client, server)

    def check_owner(request: web.Request) -> None:
        client, server = map(request.get_extra_info, ("peername", "sockname"))
        # Any other host name could be a DNS rebinding attack.
        if not server or request.url.host not in ("localhost", server[0]):
            raise web.HTTPForbidden(text="open this page as localhost")
        # A user who took the port while it was free may have received the token from a browser.
        if not client or not is_owner(request.transport, client, server):
            raise web.HTTPForbidden(text="this page belongs to another user")

    @web.middleware
    async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
        _check_origin(request)
        if not isinstance(request.match_info.route.resource, web.StaticResource):
            request_token = request.query.get("token", "").encode(errors="replace")
            if not secrets.compare_digest(request_token, token.encode()):
                raise web.HTTPForbidden(text="open the full address that steadybrush printed")
            if is_owner_only:
                check_owner(request)
        return await handler(request)

    return check_access


def _check_origin(request: web.Request) -> None:
    headers = request.headers
    is_navigation = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
    is_cross_origin = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    origin = headers.get("Origin", f"//{request.host}").partition("//")[2]
    if (is_cross_origin and not is_navigation) or origin != request.host:
        raise web.HTTPForbidden(text="other sites may not use this page")
