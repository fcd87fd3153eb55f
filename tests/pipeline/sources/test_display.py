"""The style receives, and the output shows, the image that a player displays for the input."""

from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from support import media

from steadybrush import Encoding, Excerpt, Look, SteadybrushError, Stylizer, stylize
from steadybrush.pipeline.sources.files import read_first_frame


@pytest.fixture
def run_pipeline(any_identity_style, tmp_path):
    def stylize_to_file(source, name="out.mp4", **options):
        return stylize(source, tmp_path / name, style=any_identity_style, **options).output

    return stylize_to_file


@pytest.mark.parametrize("size", [(96, 64), (95, 63), (2, 2)])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", None), ("a.mkv", None), ("a.webm", None), ("a.mov", "prores")]
)
def test_size_and_color_are_preserved(run_pipeline, tmp_path, size, name, codec):
    frames = [np.full((*size[::-1], 3), (220, 40, 60), np.uint8)] * 3
    source = media.write_clip(tmp_path / "in.mkv", frames)
    result = media.read_frames(run_pipeline(source, name, encoding=Encoding(codec=codec)))
    expected_shape = [length + length % 2 * (name in ("a.mp4", "a.mkv")) for length in size[::-1]]
    assert np.shape(result) == (3, *expected_shape, 3)
    assert media.compute_difference(result, frames[0][0, 0]) < 3


def test_default_output_is_tagged_h264_with_faststart(run_pipeline, clip):
    output = run_pipeline(clip)
    with av.open(output) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.colorspace) == ("h264", "yuv420p", 1)
    assert output.read_bytes().index(b"moov") < output.read_bytes().index(b"mdat")


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_mirroring(run_pipeline, tmp_path, degrees, is_mirrored):
    frames = media.create_pan(2)
    source = media.write_clip(
        tmp_path / "in.mp4",
        frames,
        prepare=lambda _, video: video.set_display_rotation(degrees, hflip=is_mirrored),
    )
    upright = np.rot90(frames[0], degrees // 90)
    expected = upright[:, ::-1] if is_mirrored else upright
    assert media.compute_difference(media.read_frames(run_pipeline(source))[0], expected) < 8


def test_non_square_pixels_become_square(run_pipeline, tmp_path):
    def set_pixel_aspect(_, video):
        video.codec_context.sample_aspect_ratio = Fraction(4, 3)

    source = media.write_clip(tmp_path / "in.mp4", prepare=set_pixel_aspect)
    assert media.read_frames(run_pipeline(source))[0].shape == (64, 128, 3)


def test_a_change_of_size_is_fitted_to_the_first(run_pipeline, tmp_path):
    parts = [
        media.write_clip(tmp_path / f"{width}.ts", [np.full((64, width, 3), 200, np.uint8)] * 20)
        for width in (96, 48)
    ]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = media.read_frames(run_pipeline(tmp_path / "in.ts"))
    assert np.shape(frames) == (40, 64, 96, 3)
    assert frames[-1][:, :16].mean() < 5 < 190 < frames[-1][:, 32:64].mean()


def test_hdr_is_tone_mapped(any_identity_style, tmp_path):
    def set_pq_tags(_, video):
        codec = video.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace = 16, 9, 9

    # In PQ these are 5 nits, reference white (203) and 1,000.
    frames = [np.full((64, 96, 3), level, np.uint8) for level in (64, 148, 192)]
    source = media.write_clip(tmp_path / "in.mp4", frames, prepare=set_pq_tags)
    result = stylize(source, style=any_identity_style)
    shadow, white, highlight = media.read_frames(result.output)
    assert shadow.mean() == pytest.approx(255 * (5.2 / 203) ** (1 / 2.4), abs=4)
    assert 215 < white.mean() < highlight.mean() - 15 < 240
    assert result.notes == ["HDR was tone-mapped to SDR"]


@pytest.mark.parametrize(
    ("transfer", "primaries", "signal"), [(18, 9, (191, 191, 191)), (1, 12, (200, 80, 80))]
)
def test_hlg_and_wide_gamut(run_pipeline, tmp_path, transfer, primaries, signal):
    def set_color_tags(_, video):
        video.codec_context.color_trc, video.codec_context.color_primaries = transfer, primaries

    source = media.write_clip(
        tmp_path / "in.mp4", [np.full((64, 96, 3), signal, np.uint8)], prepare=set_color_tags
    )
    # HLG's reference white is at 75%, and P3's red is more saturated than BT.709's.
    expected = (226, 226, 226) if transfer == 18 else (216, 66, 74)
    assert media.compute_difference(media.read_frames(run_pipeline(source))[0], expected) < 3


@pytest.mark.parametrize(("matrix", "matrix_code"), [("ITU601", 6), ("ITU709", 1)])
@pytest.mark.parametrize("color_range", ["MPEG", "JPEG"])
@pytest.mark.parametrize("style", ["starry-night", "starry-night-sfn"], ids=["nv12", "rgb"])
def test_strength_zero_returns_the_source_colors(tmp_path, matrix, matrix_code, color_range, style):
    color = np.full((64, 96, 3), (230, 30, 140), np.uint8)
    with av.open(tmp_path / "in.mkv", "w") as output:
        stream = output.add_stream("ffv1", 25, width=96, height=64, pix_fmt="yuv420p10le")
        frame = av.VideoFrame.from_ndarray(color).reformat(
            format="yuv420p10le", dst_colorspace=matrix, dst_color_range=color_range
        )
        stream.codec_context.colorspace, stream.codec_context.color_range = (
            matrix_code,
            frame.color_range,
        )
        output.mux(stream.encode(frame) + stream.encode(None))
    result = stylize(tmp_path / "in.mkv", style=Stylizer(style, look=Look(strength=0)))
    assert media.compute_difference(media.read_frames(result.output)[0], color) < 2


def test_interlaced_video_is_deinterlaced(run_pipeline, tmp_path):
    def enable_interlacing(_, video):
        video.codec_context.options |= {"x264-params": "tff=1"}

    frames = np.zeros((6, 64, 96, 3), np.uint8)
    for field in range(12):
        frames[field // 2, field % 2 :: 2, 6 * field : 6 * field + 20] = 255
    source = media.write_clip(tmp_path / "in.mp4", list(frames), prepare=enable_interlacing)
    input_combing, output_combing = (
        np.abs(np.diff(media.read_frames(path)[3].astype(int), axis=0)).mean()
        for path in (source, run_pipeline(source))
    )
    assert output_combing < input_combing / 10


def test_a_tiled_heic_photo(run_pipeline, tmp_path):
    pixels = media.create_scene(300, 200)
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        tmp_path / "in.HEIC", quality=90, tile_size=128
    )
    assert b"grid" in (tmp_path / "in.HEIC").read_bytes()
    assert (
        media.compute_difference(Image.open(run_pipeline(tmp_path / "in.HEIC", "out.png")), pixels)
        < 4
    )


def test_an_image_that_only_ffmpeg_reads_may_have_a_percent_sign(identity_style, tmp_path):
    Image.new("RGB", (20, 20), "red").save(tmp_path / "100%d.tga")
    assert stylize(tmp_path / "100%d.tga", style=identity_style).output.exists()


def test_max_size_and_side_by_side(run_pipeline, clip):
    output = run_pipeline(clip, excerpt=Excerpt(max_side=48), side_by_side=True)
    assert media.read_frames(output)[0].shape == (32, 96, 3)


def test_exif_rotation(run_pipeline, tmp_path):
    pixels, exif = media.create_scene(96, 64), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "in.jpg", exif=exif, quality=95)
    result = Image.open(run_pipeline(tmp_path / "in.jpg", "out.png"))
    assert media.compute_difference(result, np.rot90(pixels, -1)) < 4


@pytest.mark.parametrize(
    ("mode", "color", "name"),
    [("L", 100, "a.png"), ("I;16", 25700, "a.png"), ("CMYK", (155, 155, 155, 0), "a.jpg")],
)
def test_still_modes(run_pipeline, tmp_path, mode, color, name):
    Image.new(mode, (20, 20), color).save(tmp_path / name)
    assert media.compute_difference(Image.open(run_pipeline(tmp_path / name, "out.png")), 100) < 2


@pytest.mark.parametrize(
    ("name", "codec"), [("a.png", None), ("a.webm", None), ("a.mov", "prores")]
)
def test_alpha_is_kept_in_formats_that_support_it(run_pipeline, tmp_path, name, codec):
    Image.new("RGBA", (32, 32), (200, 0, 0, 100)).save(tmp_path / "in.png")
    output = run_pipeline(tmp_path / "in.png", name, encoding=Encoding(codec=codec))
    assert media.compute_difference(read_first_frame(output).alpha, 100) < 2


def test_alpha_is_composited_over_white_in_other_formats(run_pipeline, tmp_path):
    Image.new("RGBA", (32, 32), (0, 0, 0, 51)).save(tmp_path / "in.png")
    assert (
        media.compute_difference(Image.open(run_pipeline(tmp_path / "in.png", "out.jpg")), 204) < 2
    )


def test_an_image_sequence_is_lossless(run_pipeline, tmp_path):
    frames = media.create_pan(3)
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "in.webp", save_all=True, append_images=rest, lossless=True)
    run_pipeline(tmp_path / "in.webp", "frames/%05d.png")
    written = [
        Image.open(tmp_path / f"frames/0000{number}.png").convert("RGB") for number in (1, 2, 3)
    ]
    assert np.array_equal(written, frames)


def test_raw_motion_jpeg_is_a_video(run_pipeline, tmp_path):
    with (tmp_path / "in.mjpeg").open("wb") as file:
        for frame in media.create_pan(4):
            Image.fromarray(frame).save(file, "JPEG")
    assert len(media.read_frames(run_pipeline(tmp_path / "in.mjpeg"))) == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["é è.mp4", "100%d.mp4", "pipe:0.mp4", "-x.mp4"])
def test_file_names_are_not_interpreted(identity_style, clip, monkeypatch, name):
    monkeypatch.chdir(clip.parent)
    clip.rename(name)
    stylize(name, f"{name}.mp4", style=identity_style)
    assert len(media.read_frames(clip.parent / f"{name}.mp4")) == 12


def test_an_oversized_image_is_refused(run_pipeline, tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "in.png")
    with pytest.raises(SteadybrushError, match="past the limit"):
        run_pipeline(tmp_path / "in.png", "out.png")
