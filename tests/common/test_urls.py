from pathlib import Path, PureWindowsPath

import pytest

from steadybrush import SteadybrushError
from steadybrush.common.urls import is_url, redact_urls


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtp://admin:hunter2@camera.invalid:5004/key", "rtp://camera.invalid:5004"),
        ("RTMPS://ingest.invalid/live/hunter2", "RTMPS://ingest.invalid"),
        ("srt://[::1]:9000?passphrase=hunter2", "srt://[::1]:9000"),
        ("git+ssh://host.invalid#hunter2", "git+ssh://host.invalid"),
        ("rtsp://admin:hun@ter2@camera.invalid/", "rtsp://camera.invalid"),
        ("rtsp://admin:hun ter'2@camera.invalid/", "rtsp://camera.invalid"),
        ("rtsp://admin:12#hunter@camera.invalid/", "rtsp://…"),
        ("rtsp://admin:12/hunter@camera.invalid/", "rtsp://…"),
        ("rtsp://admin:12/a:/b@camera.invalid/", "rtsp://…"),
        ("rtmp://ingest.invalid/live/key@hunter2", "rtmp://…"),
        ("rtsp://admin:hunter2", "rtsp://…"),
        (Path("rtmp://ingest.invalid/live/hunter2"), "rtmp://ingest.invalid"),
        (PureWindowsPath("rtmp://ingest.invalid/live/hunter2"), "rtmp://ingest.invalid"),
    ],
)
def test_url_is_reduced_to_scheme_and_host(url, expected):
    assert is_url(url)
    assert redact_urls(str(url)) == redact_urls(expected) == expected
    assert redact_urls(f"cannot open '{url}': no; {url}, too") == (
        f"cannot open '{expected}': no; {expected}, too"
    )


@pytest.mark.parametrize("path", ["C:/clips/a.mp4", r"C:\clips\a@2x.png", "take 1: 12:30.mp4"])
def test_path_is_unchanged(path):
    assert not is_url(path)
    assert redact_urls(f"cannot read {path}") == f"cannot read {path}"


def test_library_errors_are_redacted():
    assert str(SteadybrushError("lost tcp://me:hunter2@host:1/key")) == "lost tcp://host:1"
