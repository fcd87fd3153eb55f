"""Streams from loopback servers, with certificates that the tests create."""

import shutil
import socketserver
import ssl
import subprocess
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from support import media
from support.servers import serve_http

from steadybrush import SteadybrushError, live
from steadybrush.pipeline.sources.live import streams
from steadybrush.pipeline.sources.live.inputs import LiveInput

pytestmark = pytest.mark.filterwarnings("error::av.UnusedOptionWarning")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """A CA file that trusts `trusted` and `wrong_host`, and a TLS context for each name."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    directory, contexts = tmp_path_factory.mktemp("certificates"), {}

    def create_certificate(name, options=""):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        )
        subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)

    create_certificate("ca")
    for name, options in {
        "trusted": "subjectAltName=IP:127.0.0.1 -CA ca.pem -CAkey ca.key",
        "wrong_host": "subjectAltName=DNS:example.invalid -CA ca.pem -CAkey ca.key",
        "self_signed": "subjectAltName=IP:127.0.0.1",
    }.items():
        create_certificate(name, f"-addext {options}")
        contexts[name] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        contexts[name].load_cert_chain(directory / f"{name}.pem", directory / f"{name}.key")
    return directory / "ca.pem", contexts


@pytest.fixture
def tls_contexts(certificates, monkeypatch):
    """The test CA is installed where Debian has its bundle."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setattr(streams, "_DEFAULT_CA_FILE", "")
    monkeypatch.setattr(streams, "_SYSTEM_CA_FILES", ("", str(certificates[0])))
    return certificates[1]


@pytest.fixture
def serve_directory(tmp_path):
    """Serves a 12-frame clip as clip.mp4 and as clip.m3u8, and returns the base URL."""
    media.write_clip(tmp_path / "clip.mp4", container_options={"movflags": "+faststart"})
    media.write_clip(tmp_path / "segment.ts")
    write_playlist(tmp_path / "clip.m3u8", "segment.ts")

    def start_server(context=None):
        port = stack.enter_context(serve_http(partial(QuietHandler, directory=tmp_path), context))
        return f"http{'s' * bool(context)}://127.0.0.1:{port}"

    with ExitStack() as stack:
        yield start_server


def write_playlist(path, segment_url, key_tag=""):
    path.write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{key_tag}#EXTINF:0.48,\n{segment_url}\n#EXT-X-ENDLIST\n"
    )


def count_frames(url):
    with LiveInput(url, "video").open() as container:
        return len(list(container.decode(video=0)))


@pytest.mark.parametrize("name", ["clip.mp4", "clip.m3u8"])
def test_trusted_recording_plays_once(serve_directory, tls_contexts, identity_style, name):
    url = f"{serve_directory(tls_contexts['trusted'])}/{name}"
    result = live(
        url, style=identity_style, preview=False, duration_seconds=10, on_note=pytest.fail
    )
    assert result.frames + result.dropped == 12


@pytest.mark.parametrize("name", ["clip.mp4", "clip.m3u8"])
@pytest.mark.parametrize("certificate", ["wrong_host", "self_signed"])
def test_untrusted_server_is_refused(serve_directory, tls_contexts, certificate, name):
    with pytest.raises(SteadybrushError, match="trusts its certificate"):
        count_frames(f"{serve_directory(tls_contexts[certificate])}/{name}")


def test_ssl_cert_file_names_the_ca(serve_directory, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates[0]))
    assert count_frames(f"{serve_directory(certificates[1]['trusted'])}/clip.mp4") == 12


def test_hls_segments_are_verified_and_cannot_be_local(serve_directory, tls_contexts, tmp_path):
    urls = {name: serve_directory(context) for name, context in tls_contexts.items()}
    for base_url in (urls["self_signed"], urls["wrong_host"], f"file://{tmp_path}"):
        write_playlist(tmp_path / "clip.m3u8", f"{base_url}/segment.ts")
        with pytest.raises(SteadybrushError, match="cannot open https://127"):
            count_frames(f"{urls['trusted']}/clip.m3u8")
    write_playlist(tmp_path / "clip.m3u8", f"{serve_directory(tls_contexts['trusted'])}/segment.ts")
    assert count_frames(f"{urls['trusted']}/clip.m3u8") == 12


def test_encrypted_hls_plays(serve_directory, tls_contexts, tmp_path):
    (tmp_path / "key").write_bytes(bytes(16))
    command = f"openssl aes-128-cbc -K {'0' * 32} -iv {'0' * 32} -in segment.ts -out encrypted.ts"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    write_playlist(tmp_path / "clip.m3u8", "encrypted.ts", '#EXT-X-KEY:METHOD=AES-128,URI="key"\n')
    assert count_frames(f"{serve_directory(tls_contexts['trusted'])}/clip.m3u8") == 12


@pytest.mark.parametrize(("scheme", "first_byte"), [("rtsps", b"O"), ("rtmps", b"\x03")])
@pytest.mark.parametrize("certificate", ["trusted", "self_signed"])
def test_request_is_sent_only_to_a_trusted_server(tls_contexts, scheme, first_byte, certificate):
    received = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            received.append(self.request.recv(1))

    with serve_http(Handler, tls_contexts[certificate]) as port, pytest.raises(SteadybrushError):
        count_frames(f"{scheme}://127.0.0.1:{port}/live/key")
    assert b"".join(received) == (first_byte if certificate == "trusted" else b"")


def test_srt_is_refused_by_name():
    with pytest.raises(SteadybrushError, match=r"srt://127\.0\.0\.1:1: FFmpeg lacks that protocol"):
        LiveInput("srt://127.0.0.1:1", "video")


@pytest.mark.parametrize("password", ["hunter#2", "hunter/2"])
def test_unescaped_password_is_refused_before_connecting(password):
    with pytest.raises(SteadybrushError, match=r"^rtsp://… has no valid host .* %23"):
        LiveInput(f"rtsp://admin:{password}@127.0.0.1:1/", "video")
