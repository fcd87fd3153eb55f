"""Open a network stream, with TLS verification."""

import errno
import io
import os
import re
import sys
import warnings
from urllib.parse import urlsplit

import av
import av.container

from steadybrush.common.errors import DeviceError, InputError, format_error
from steadybrush.pipeline.media.frame import MAX_PIXELS

READ_TIMEOUT_SECONDS = 5.0
_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "udp", "tcp")
# Excludes `file`, so that a remote playlist cannot refer to a local file.
_PROTOCOLS = "http,https,tcp,tls,udp,rtp,srtp,rtmp,rtmps,crypto"
# The only file that PyAV's Linux wheels trust by default. Red Hat systems have it.
_DEFAULT_CA_FILE = "/etc/pki/tls/cert.pem"
_SYSTEM_CA_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
)


def check_stream_url(url: str) -> None:
    """The error messages are redacted by SteadybrushError."""
    if url.partition("://")[0].lower() not in _SCHEMES:
        raise InputError(
            f"cannot read {url}: FFmpeg lacks that protocol here; use one of {', '.join(_SCHEMES)}"
        )
    try:
        _ = urlsplit(url).port
    except ValueError:
        # FFmpeg would take the user name for the host, and send it the rest of the password.
        raise InputError(
            f"{url} has no valid host and port; in a password, write # as %23, / as %2F, ? as %3F"
        ) from None


def open_stream(url: str) -> av.container.InputContainer:
    # Whether the TLS options are used depends on the server's redirects.
    warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=re.escape(__name__))
    parts = urlsplit(url)
    options = {"protocol_whitelist": _PROTOCOLS, "tls_verify": "1"}
    if ca_file := _find_ca_file():
        options["ca_file"] = ca_file

    def open_resource(nested_url: str, _: int, nested_options: dict[str, str]) -> _HttpResource:
        return _HttpResource(nested_url, nested_options | options)

    # FFmpeg's HLS demuxer does not pass `ca_file` on to the segments.
    opens_segments = ca_file and parts.scheme == "https" and parts.path.endswith(".m3u8")
    rtsp_options = {"rtsp_flags": "prefer_tcp"} if parts.scheme.startswith("rtsp") else {}
    try:
        container: av.container.InputContainer = av.open(
            # FFmpeg's protocol names are case-sensitive.
            parts.scheme + url[len(parts.scheme) :],
            container_options=options | rtsp_options | {"analyzeduration": "500000"},
            options={"max_pixels": str(MAX_PIXELS)},
            timeout=READ_TIMEOUT_SECONDS,
            io_open=open_resource if opens_segments else None,
        )
    except av.FFmpegError as error:
        cause = "no answer" if isinstance(error, av.ExitError) else format_error(error)
        remedy = "check the address, and that the stream is on"
        # FFmpeg reports a rejected certificate as a generic I/O error.
        if parts.scheme.endswith("s") and error.errno == errno.EIO:
            remedy = "check the address, and that the system trusts its certificate"
        # Not chained, because `error` contains the full URL.
        raise DeviceError(f"cannot open {url}: {cause}; {remedy}") from None
    return container


def _find_ca_file() -> str | None:
    """Return None where FFmpeg's default applies."""
    if path := os.environ.get("SSL_CERT_FILE"):
        return path
    if sys.platform != "linux" or os.path.exists(_DEFAULT_CA_FILE):
        return None
    return next(filter(os.path.exists, _SYSTEM_CA_FILES), None)


class _HttpResource:
    """A file object for the bytes at a URL, which FFmpeg's `data` demuxer passes through."""

    def __init__(self, url: str, options: dict[str, str]) -> None:
        self._container = av.open(
            url, "r", "data", container_options=options, timeout=READ_TIMEOUT_SECONDS
        )
        self._packets = self._container.demux()
        self._chunk = io.BytesIO()

    def read(self, size: int) -> bytes:
        if not (data := self._chunk.read(size)):
            self._chunk = io.BytesIO(bytes(next(self._packets, b"")))
            data = self._chunk.read(size)
        return data

    def close(self) -> None:
        self._container.close()
