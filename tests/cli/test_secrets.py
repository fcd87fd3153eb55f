"""No command prints a URL's password or stream key, or uses a URL as a path."""

import pytest

URLS = [
    "rtp://admin:hunter2@127.0.0.1:1/key",
    "rtmp://127.0.0.1:1/live/hunter2.mp4",
    "nfs://admin:hunter2#hunter2/hunter2@127.0.0.1:1/hunter2?*",
]
COMMANDS = [
    "live URL --no-preview --duration 0.1",
    "live clip.mp4 --no-preview --record URL",
    "live clip.mp4 --no-preview --microphone URL",
    "live clip.mp4 --no-preview --mask URL",
    "live clip.mp4 --URL",
    "--URL",
    "live clip.mp4 URL",
    "URL",
    "stylize URL",
    "stylize URL URL -o . --json",
    "stylize clip.mp4 -o URL",
    "stylize clip.mp4 -o URL/",
    "stylize clip.mp4 -o URL/%03d.png",
    "stylize clip.mp4 --mask URL",
    "stylize clip.mp4 -s URL",
    "stylize clip.mp4 --scheduler URL",
    "styles --preview clip.mp4 -o URL.jpg",
    "export starry-night -o URL.onnx",
    "study URL",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_url_argument_is_redacted(cli, clip, command):
    for url in URLS:
        exit_code, stdout, stderr = cli(*command.replace("URL", url).split())
        assert exit_code in (1, 2)
        assert f"{url.partition(':')[0]}://" in stderr
        assert "hunter2" not in stdout + stderr
        assert list(clip.parent.iterdir()) == [clip]
