"""What an image file declares about its display is applied, or named in a note."""

import struct

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin
from support import inputs, media

from steadybrush import SteadybrushError
from steadybrush.pipeline.sources.files import open_source

ORANGE = np.array([180, 70, 30])
PQ_ORANGE = inputs.encode_pq(inputs.BT709_TO_BT2020 @ (ORANGE / 255) ** 2.4)


def write_png(path, color, chunks, **options):
    info = PngImagePlugin.PngInfo()
    for name, payload in chunks.items():
        info.add(name, payload)
    Image.new("RGB", (8, 8), color).save(path, pnginfo=info, **options)
    return path


def write_pq_png(path):
    # The cICP chunk overrides the profile.
    write_png(
        path,
        tuple(round(255 * value) for value in PQ_ORANGE),
        {b"cICP": bytes([9, 16, 0, 1])},
        icc_profile=inputs.create_icc_profile("RGB ", 1),
    )


def write_pq_heic(path):
    samples = np.tile((65535 * PQ_ORANGE).round().astype("<u2"), (64, 64, 1))
    pillow_heif.from_bytes("RGB;16", (64, 64), samples.tobytes()).save(
        path, quality=95, color_primaries=9, transfer_characteristics=16, matrix_coefficients=9
    )


def write_pq_avif(path):
    luma = PQ_ORANGE @ (0.2627, 0.678, 0.0593)
    chroma = 512 + 896 * (PQ_ORANGE[[2, 0]] - luma) / (1.8814, 1.4746)
    frame = inputs.create_solid_frame(np.round([64 + 876 * luma, *chroma]), "yuv420p10le", (64, 64))
    tags = {"color_primaries": 9, "color_trc": 16, "colorspace": 9, "color_range": 1}
    inputs.write_frames(path, [frame], "libsvtav1", {"crf": "4", "preset": "12"}, **tags)


@pytest.mark.parametrize(
    ("name", "write_image"),
    [("a.png", write_pq_png), ("a.heic", write_pq_heic), ("a.avif", write_pq_avif)],
)
def test_an_hdr_image_is_tone_mapped(tmp_path, name, write_image):
    write_image(tmp_path / name)
    (frame,), notes = inputs.read_source(tmp_path / name)
    assert frame.pixels.mean((0, 1)) == pytest.approx(ORANGE, abs=5)
    assert notes == ["HDR was tone-mapped to SDR"]


DISPLAY_P3_CHRM = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


@pytest.mark.parametrize(
    ("chunks", "color", "expected"),
    [
        ({b"cICP": bytes([12, 13, 0, 1])}, (200, 80, 80), (216, 69, 75)),
        ({b"cHRM": DISPLAY_P3_CHRM}, (200, 80, 80), (216, 69, 75)),
        ({b"cHRM": bytes(32), b"gAMA": bytes(4)}, (200, 80, 80), (200, 80, 80)),
        ({b"gAMA": struct.pack(">I", 100_000)}, (46, 46, 46), (118, 118, 118)),
        ({b"gAMA": struct.pack(">I", 45_455)}, (46, 46, 46), (46, 46, 46)),
        ({b"gAMA": struct.pack(">I", 100_000), b"sRGB": b"\0"}, (46, 46, 46), (46, 46, 46)),
    ],
)
def test_png_color_chunks(tmp_path, chunks, color, expected):
    path = write_png(tmp_path / "a.png", color, chunks)
    assert inputs.read_color(path) == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize(
    ("mode", "color", "color_space"),
    [
        ("L", 99, "GRAY"),
        ("LA", (99, 100), "GRAY"),
        ("I;16", 99 * 257, "GRAY"),
        ("P", (99, 99, 99), "RGB "),
        ("RGBA", (99, 99, 99, 100), "RGB "),
    ],
)
def test_icc_profile_in_each_mode(tmp_path, mode, color, color_space):
    profile = inputs.create_icc_profile(color_space, 1.8)
    Image.new(mode, (8, 8), color).save(tmp_path / "a.png", icc_profile=profile)
    (frame,), _ = inputs.read_source(tmp_path / "a.png")
    expected = [118] * 3 + [100] * mode.endswith("A")
    assert frame.merge_alpha().mean((0, 1)) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_linear_shadows_keep_their_levels(tmp_path, suffix):
    # In 8 bits the first two would both be 0. The image is rotated to one column.
    image = Image.fromarray((65535 * np.array([[0.001, 0.003, 0.18]])).astype(np.uint16))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.save(tmp_path / f"a{suffix}", icc_profile=inputs.create_icc_profile("GRAY", 1), exif=exif)
    (frame,), _ = inputs.read_source(tmp_path / f"a{suffix}")
    assert frame.pixels[:, 0, 1] == pytest.approx([3, 10, 118], abs=1)


def test_16_bit_linear_rgb_with_a_profile(tmp_path):
    samples = np.tile((65535 * np.array([0.45, 0.003, 0.05])).astype("<u2"), (8, 8, 1))
    profile = inputs.create_icc_profile("RGB ", 1)
    path = write_tiff(tmp_path / "a.tif", samples, {262: 2}, profile)
    assert inputs.read_color(path) == pytest.approx((179, 10, 63), abs=1.5)


def test_a_corrupt_profile_is_ignored(tmp_path):
    Image.new("RGB", (8, 8), (9, 99, 199)).save(tmp_path / "a.png", icc_profile=bytes(200))
    assert inputs.read_color(tmp_path / "a.png").tolist() == [9, 99, 199]


@pytest.mark.parametrize(
    ("mode", "value", "expected"),
    [
        ("F", 0.18, 118),
        ("F", 100.0, 100),
        ("I", 100, 100),
        ("I", 25700, 100),
        ("I", 100 * 2**31 // 255, 100),
        ("I;16B", 25700, 100),
        ("LAB", (128, 128, 128), 119),
    ],
)
def test_tiff_sample_formats(tmp_path, mode, value, expected):
    Image.new(mode, (8, 8), value).save(tmp_path / "a.tif")
    assert inputs.read_color(tmp_path / "a.tif") == pytest.approx([expected] * 3, abs=1)


def write_tiff(path, samples, tags, icc_profile=b""):
    """Write one uncompressed strip. Each of `tags` has one value."""
    height, width, channel_count = np.atleast_3d(samples).shape
    tags = {256: width, 257: height, 258: 8 * samples.itemsize, 273: 8, 277: channel_count} | tags
    tags |= {278: height, 279: samples.nbytes}
    entries = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items())]
    if icc_profile:
        entries.append(struct.pack("<HHII", 34675, 7, len(icc_profile), 8 + samples.nbytes))
    header = b"II*\0" + struct.pack("<I", 8 + samples.nbytes + len(icc_profile))
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    path.write_bytes(header + samples.tobytes() + icc_profile + directory)
    return path


@pytest.mark.parametrize(
    ("value", "dtype", "tags", "expected"),
    [
        ((0.45, 0.18, 0.05), "<f4", {262: 2, 339: 3}, (179, 118, 63)),
        ((51400, 25700, 0), "<u2", {262: 2}, (200, 100, 0)),
        ((200 * 0x01010101,), "<u4", {262: 1}, (200, 200, 200)),
        ((25700,), "<u2", {262: 0}, (155, 155, 155)),
        ((50, 25, 0, 64), "u1", {262: 2, 338: 1}, (199, 100, 0)),
    ],
    ids=["float RGB", "16-bit RGB", "unsigned 32-bit", "white is zero", "premultiplied"],
)
def test_tiff_layouts_that_pillow_does_not_write(tmp_path, value, dtype, tags, expected):
    path = write_tiff(tmp_path / "a.tif", np.tile(np.array(value, dtype), (8, 8, 1)), tags)
    assert inputs.read_color(path) == pytest.approx(expected, abs=1.5)


def test_transparency_in_16_bit_gray(tmp_path):
    Image.fromarray(np.array([[25700, 25701]], np.uint16)).save(
        tmp_path / "a.png", transparency=25700
    )
    assert inputs.read_source(tmp_path / "a.png")[0][0].alpha.tolist() == [[0, 255]]


@pytest.mark.parametrize("suffix", [".png", ".tif", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, orientation, suffix):
    image = Image.fromarray(media.create_scene(48, 32))
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / f"a{suffix}", exif=image.getexif().tobytes(), speed=10)
    (frame,), _ = inputs.read_source(tmp_path / f"a{suffix}")
    assert media.compute_difference(frame.pixels, ImageOps.exif_transpose(image)) < 6


def test_corrupt_exif_data_is_ignored(tmp_path):
    Image.new("RGB", (8, 4), "red").save(tmp_path / "a.png", exif=b"Exif\0\0corrupt!")
    assert inputs.read_color(tmp_path / "a.png").tolist() == [255, 0, 0]


def test_the_pixel_aspect_ratio_of_a_heic(tmp_path):
    image = pillow_heif.from_pillow(Image.new("RGB", (64, 64)))
    image.save(tmp_path / "a.heic", pixel_aspect_ratio=(3, 2))
    assert inputs.read_source(tmp_path / "a.heic")[0][0].size == (96, 64)


def test_premultiplied_alpha_in_a_heic(tmp_path):
    image = pillow_heif.from_bytes("RGBa", (64, 64), bytes([50, 25, 0, 64]) * 64 * 64)
    image.save(tmp_path / "a.heic", quality=-1, chroma=444)
    (frame,), _ = inputs.read_source(tmp_path / "a.heic")
    assert frame.merge_alpha().mean((0, 1)) == pytest.approx((199, 100, 0, 64), abs=5)


def test_heic_is_recognized_by_its_content(tmp_path):
    pixels = media.create_scene(300, 200)
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(tmp_path / "a", quality=90, tile_size=128)
    (frame,), _ = inputs.read_source((tmp_path / "a").rename(tmp_path / "a.jpg"))
    assert media.compute_difference(frame.pixels, pixels) < 4


@pytest.mark.parametrize("name", ["a.tif", "a.heic"])
def test_further_pages_are_named(tmp_path, name):
    pillow_heif.register_heif_opener()
    first, *rest = (Image.new("RGB", (64, 64), color) for color in ("red", "green", "blue"))
    first.save(tmp_path / name, save_all=True, append_images=rest)
    (frame,), notes = inputs.read_source(tmp_path / name)
    assert frame.pixels.mean((0, 1)) == pytest.approx((255, 0, 0), abs=3)
    assert notes == ["further pages or images left out: 2"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"xmp": b'<x GPano:ProjectionType="equirectangular"/>'}, "360° metadata left out"),
        ({"xmp": b'<x GCamera:MotionPhoto="1"/>'}, "motion photo"),
        ({"dpi": (204, 98)}, "unequal pixel density of 204×98"),
    ],
)
def test_dropped_metadata_is_named(tmp_path, options, expected):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", **options)
    (note,) = inputs.read_source(tmp_path / "a.jpg")[1]
    assert expected in note


def test_the_default_image_of_an_apng_is_not_a_frame(tmp_path):
    first, *rest = (Image.new("RGB", (8, 8), (level,) * 3) for level in (10, 20, 30))
    first.save(tmp_path / "a.png", save_all=True, append_images=rest, default_image=True)
    assert [frame.pixels.mean() for frame in inputs.read_source(tmp_path / "a.png")[0]] == [20, 30]


@pytest.mark.parametrize("suffix", [".tga", ".ppm", ".qoi", ".sgi", ".ico"])
def test_an_image_that_ffmpeg_decodes_is_a_still(tmp_path, suffix):
    pixels = media.create_scene(32, 32)
    Image.fromarray(pixels).save(path := tmp_path / f"a{suffix}")
    with open_source(path) as source:
        assert source.info.is_still
    assert media.compute_difference(inputs.read_source(path)[0][0].pixels, pixels) < 1


def test_concatenated_images_are_a_video(tmp_path):
    with (tmp_path / "a.ppm").open("wb") as file:
        for pixels in media.create_pan(3):
            Image.fromarray(pixels).save(file, "PPM")
    with open_source(tmp_path / "a.ppm") as source:
        assert not source.info.is_still


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("a.tif", {50706: 0x0401}),
        ("a.tif", {254: 1, 330: 8}),
        ("a.tif", {262: 32803}),
        ("a.ARW", {}),
    ],
    ids=["DNG", "thumbnail and sub-image", "color filter array", "suffix"],
)
def test_camera_raw_in_a_tiff_is_refused(tmp_path, name, tags):
    path = write_tiff(tmp_path / name, np.zeros((8, 8), np.uint8), {262: 1} | tags)
    with pytest.raises(SteadybrushError, match="is camera raw data; develop it"):
        inputs.read_source(path)


@pytest.mark.parametrize(
    "header", [b"II*\0\x10\0\0\0CR\2", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW", b"IIRO", b"IIU\0"]
)
def test_other_camera_raw_is_refused(tmp_path, header):
    (tmp_path / "a.bin").write_bytes(header + bytes(100))
    with pytest.raises(SteadybrushError, match="is camera raw data"):
        inputs.read_source(tmp_path / "a.bin")


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((8, 9, 10), []),
        ((1, 2, 6, 8), ["frames missing from the sequence: 3-5, 7"]),
        (range(0, 16, 2), ["frames missing from the sequence: 1, 3, 5, 7, 9, and 2 more gaps"]),
    ],
)
def test_gaps_in_a_sequence_are_named(tmp_path, numbers, expected):
    for number in numbers:
        Image.new("L", (8, 8), number).save(tmp_path / f"{number}.png")
    frames, notes = inputs.read_source(tmp_path / "%d.png")
    assert [frame.pixels.max() for frame in frames] == list(numbers)
    assert [note.partition(";")[0] for note in notes] == expected


def test_a_sequence_has_each_note_once(tmp_path):
    for number in range(3):
        write_pq_png(tmp_path / f"{number}.png")
    assert inputs.read_source(tmp_path / "%d.png")[1] == ["HDR was tone-mapped to SDR"]
