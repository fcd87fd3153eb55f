"""Masks, previews, image sequences, animations and subtitles."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence
from support import media

from steadybrush import Excerpt, SteadybrushError, list_styles, stylize


def stylize_to_arrays(source, tmp_path, **options):
    stylize(source, tmp_path / "out/%02d.png", overwrite=True, **options)
    return np.array([Image.open(path) for path in sorted((tmp_path / "out").glob("*.png"))])


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_a_still_mask_of_any_size_selects_the_stylized_region(clip, identity_style, tmp_path, mode):
    mask = Image.new(mode, (400, 100))
    mask.paste("white" if mode == "L" else "black", (200, 0, 400, 100))
    mask.save(tmp_path / "mask.png")
    source, unmasked = (
        stylize_to_arrays(clip, tmp_path, style=style) for style in (identity_style, "udnie")
    )
    masked = stylize_to_arrays(clip, tmp_path, style="udnie", mask=tmp_path / "mask.png")
    assert np.array_equal(masked[:, :, :46], source[:, :, :46])
    assert np.array_equal(masked[:, :, 50:], unmasked[:, :, 50:])


def test_a_video_mask_follows_the_source_timestamps_and_repeats_its_last_frame(
    clip, counting_style, tmp_path
):
    levels = [np.full((32, 32, 3), level, np.uint8) for level in (0, 255)]
    mask = media.write_clip(tmp_path / "mask.mkv", levels, milliseconds=[0, 200])
    frames = stylize_to_arrays(
        clip, tmp_path, style=counting_style, mask=mask, excerpt=Excerpt(start_seconds=0.12)
    )
    assert [frame.mean() < 20 for frame in frames] == [False] * 2 + [True] * 7


def test_an_image_sequence_is_a_video(cli, identity_style, tmp_path):
    frames = media.create_pan(4)
    for number, frame in zip((8, 9, 10, 11), frames, strict=True):
        Image.fromarray(frame).save(tmp_path / f"shot_{number}.png")
    assert cli("stylize", "shot_%d.png", "--fps", 10, "-s", identity_style)[0] == 0
    assert media.read_frame_times(tmp_path / "shot-plain.mp4") == pytest.approx([0, 0.1, 0.2, 0.3])
    assert media.compute_difference(media.read_frames(tmp_path / "shot-plain.mp4"), frames) < 8
    with pytest.raises(SteadybrushError, match="never overwritten"):
        stylize(
            tmp_path / "shot_%d.png", tmp_path / "shot_%d.png", style=identity_style, overwrite=True
        )


@pytest.mark.parametrize("suffix", [".gif", ".webp"])
def test_an_animation_keeps_frames_delays_and_alpha(identity_style, tmp_path, suffix):
    frames = [
        np.dstack([frame, np.full((64, 96), 255, np.uint8)])
        for frame in media.create_pan(3, step=9)
    ]
    for frame in frames:
        frame[:16, :16] = 0
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "in.png", save_all=True, append_images=rest, duration=[40, 500, 70])
    with Image.open(
        stylize(tmp_path / "in.png", tmp_path / f"out{suffix}", style=identity_style).output
    ) as image:
        pages = [
            (np.array(page.convert("RGBA")), page.info["duration"])
            for page in ImageSequence.Iterator(image)
        ]
    assert [delay for _, delay in pages][:2] == [40, 500]
    assert media.compute_difference([page[16:] for page, _ in pages], np.array(frames)[:, 16:]) < 6
    assert all(page[:16, :16, 3].max() == 0 for page, _ in pages)


def test_a_gif_names_the_audio_that_it_drops(clip, identity_style, tmp_path):
    result = stylize(clip, tmp_path / "out.gif", style=identity_style)
    assert result.notes == ["aac audio tracks that this format cannot hold: 1"]
    assert media.read_frame_times(result.output) == pytest.approx(media.read_frame_times(clip))


@pytest.mark.parametrize("suffixes", [(".mp4", ".mkv"), (".webm", ".mov")])
def test_text_subtitles_are_converted(clip, identity_style, tmp_path, suffixes):
    (tmp_path / "in.srt").write_text("1\n00:00:00,120 --> 00:00:00,360\nCafé, 100%\n", "utf-8")
    source = tmp_path / "in.mkv"
    with (
        av.open(clip) as video,
        av.open(tmp_path / "in.srt") as text,
        av.open(source, "w") as output,
    ):
        copies = {
            container: output.add_stream_from_template(container.streams[0])
            for container in (video, text)
        }
        for container, copy in copies.items():
            for packet in filter(lambda packet: packet.size, container.demux(container.streams[0])):
                packet.stream = copy
                output.mux(packet)
    for suffix in suffixes:
        source = stylize(source, tmp_path / f"out{suffix}", style=identity_style).output
        with av.open(source) as container:
            (cue,) = (
                packet
                for packet in container.demux(subtitles=0)
                if "Café, 100%".encode() in bytes(packet)
            )
            time_base = Fraction(cue.time_base)
            assert (cue.pts * time_base, cue.duration * time_base) == pytest.approx(
                (0.12, 0.24), abs=0.002
            )


def test_preview_draws_every_style(cli, clip, tmp_path):
    assert cli("styles", "--preview", clip, "-o", "sheet.png")[0] == 0
    sheet = np.array(Image.open(tmp_path / "sheet.png"))
    tiles = sheet.reshape(-1, 64, 3, 96, 3).swapaxes(1, 2).reshape(-1, 64, 96, 3)[:, :24]
    assert len({tile.tobytes() for tile in tiles if tile.any()}) == len(list_styles()) + 1
