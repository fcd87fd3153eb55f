"""A full disk and an oversized frame are errors of one line, and the old output stays."""

import pytest
from PIL import Image
from support import media
from support.limits import limit_file_size

from steadybrush import SteadybrushError, Stylizer, load_style, preview_styles, stylize

IMAGE_NAMES = ["out.jpg", "out.tif", "out.png", "out.webp"]
VIDEO_NAMES = ["out.mp4", "out.mov", "out.mkv", "out.webm", "out.gif", "out.webp", "%02d.jpg"]


def assert_short_write_fails(write_output, directory):
    write_output()
    expected = {path: path.read_bytes() for path in directory.iterdir()}
    size = max(map(len, expected.values()))
    for limit in (size - 1, size // 2, 10):
        with pytest.raises(SteadybrushError, match="free some space"), limit_file_size(limit):
            write_output()
        assert {path: path.read_bytes() for path in directory.iterdir()} == expected


@pytest.mark.parametrize(
    ("fixture", "name"),
    [*(("painting", name) for name in IMAGE_NAMES), *(("clip", name) for name in VIDEO_NAMES)],
)
def test_full_disk_keeps_old_output(request, identity_style, tmp_path, fixture, name):
    source, output = request.getfixturevalue(fixture), tmp_path / "out" / name
    stylizer = Stylizer(identity_style)
    assert_short_write_fails(
        lambda: stylize(source, output, style=stylizer, overwrite=True), output.parent
    )


@pytest.mark.parametrize("name", IMAGE_NAMES)
def test_full_disk_keeps_old_contact_sheet(identity_style, painting, tmp_path, monkeypatch, name):
    monkeypatch.setattr(
        "steadybrush.pipeline.jobs.contact_sheet.list_styles", lambda: [load_style(identity_style)]
    )
    output = tmp_path / "out" / name
    assert_short_write_fails(
        lambda: preview_styles(painting, output, overwrite=True), output.parent
    )


@pytest.mark.parametrize(
    ("suffix", "max_side"),
    [(".webp", 16_383), (".mp4", 16_384), (".jpg", 65_500), (".gif", 65_535)],
)
def test_encoder_size_limit_is_exact(identity_style, tmp_path, suffix, max_side):
    source, output = tmp_path / "in.png", tmp_path / f"out{suffix}"
    Image.new("RGB", (max_side + 1, 2)).save(source)
    with pytest.raises(SteadybrushError, match=f"{max_side + 1}×2.* {max_side} .*`max_side`"):
        stylize(source, output, style=identity_style, on_frame=lambda *_: pytest.fail("stylized"))
    assert list(tmp_path.iterdir()) == [source]
    Image.new("RGB", (max_side, 2)).save(source)
    assert stylize(source, output, style=identity_style).width == max_side


def test_size_limit_applies_to_side_by_side_animation(identity_style, tmp_path):
    source = media.write_clip(tmp_path / "in.mp4", media.create_pan(2, 8200, 2))
    with pytest.raises(SteadybrushError, match="16400×2"):
        stylize(source, tmp_path / "out.webp", style=identity_style, side_by_side=True)
