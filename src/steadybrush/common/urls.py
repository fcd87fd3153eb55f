"""Recognize URLs, and remove the parts that may be secret."""

import os
import re

# One letter would be a Windows drive. `Path` reduces the two slashes to one, or to a backslash.
_PREFIX = r"(?P<scheme>[a-z][a-z0-9+.-]{1,31}):[/\\]{1,2}"
# A password may contain any character, so a URL extends at least to the last @ before the next URL.
_URL_IN_TEXT = re.compile(
    rf"{_PREFIX}(?P<userinfo>(?:(?!:[/\\]).)*@)?(?P<rest>\S*?)(?=[.,:;)'\"]*(?:\s|$))",
    re.IGNORECASE | re.DOTALL,
)
_AUTHORITY_END = re.compile(r"[/\\?#]")
_HOST_AND_PORT = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d+)?")


def is_url(name: str | os.PathLike[str]) -> bool:
    return bool(re.match(_PREFIX, os.fspath(name), re.IGNORECASE))


def redact_urls(text: str) -> str:
    """Reduce each URL in `text` to its scheme, host and port. A path is often a stream key."""
    return _URL_IN_TEXT.sub(_redact_match, text)


def _redact_match(match: re.Match[str]) -> str:
    host = _AUTHORITY_END.split(match["rest"])[0]
    # In a/b@c, the @ may end a password or be part of a path, and then c is secret.
    is_ambiguous = _AUTHORITY_END.search(match["userinfo"] or "") or "@" in match["rest"]
    is_host = not is_ambiguous and _HOST_AND_PORT.fullmatch(host)
    return f"{match['scheme']}://{host if is_host else '…'}"
