"""Metadata is carried over or named in a note. Locations and devices never reach an output."""

from fractions import Fraction

import av
import pytest
from av.stream import Disposition
from PIL import ExifTags, Image
from PIL.ExifTags import Base as Tag
from support import media

from steadybrush import Excerpt, stylize
from steadybrush.pipeline.media.timecode import shift_timecode

VIDEO_SUFFIXES = [".mp4", ".mov", ".mkv", ".webm"]
IMAGE_SUFFIXES = [".jpg", ".png", ".tif", ".webp"]
CREATION_TIME = "2011-02-03T04:05:06.000000Z"
XMP = (
    b'<rdf:Description xmp:Rating="4" exif:GPSLatitude="48,51.46N">'
    b"<dc:title><rdf:Alt>\n"
    b' <rdf:li xml:lang="x-default">Salt &amp; sea</rdf:li></rdf:Alt></dc:title>'
    b"<dc:subject><rdf:Bag><rdf:li>Paris</rdf:li></rdf:Bag></dc:subject></rdf:Description>"
)


def write_tagged_clip(path, file_tags=(), video_tags=(), **options):
    def add_tags(output, video):
        output.metadata.update(file_tags)
        video.metadata.update(video_tags)

    return media.write_clip(path, prepare=add_tags, **options)


def get_tags(owner):
    return {name.lower(): value for name, value in owner.metadata.items()}


def write_photo(path, **options):
    exif = Image.Exif()
    exif.update({Tag.Artist: "Zoë".encode(), Tag.Make: "SecretMake", Tag.Orientation: 6})
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "SecretDatum"}
    exif[ExifTags.IFD.Exif] = {
        Tag.DateTimeOriginal: "2011:02:03 06:05:06",
        Tag.SubsecTimeOriginal: "025",
        Tag.OffsetTimeOriginal: "+02:00",
        Tag.BodySerialNumber: "SecretSerial",
    }
    Image.new("RGB", (48, 32)).save(path, exif=exif.tobytes(), dpi=(300, 300), **options)
    return path


@pytest.mark.parametrize(
    ("timecode", "frame_count", "frame_rate", "expected"),
    [
        ("10:20:30:05", 21, 25, "10:20:31:01"),
        ("23:59:59:23", 1, "24000/1001", "00:00:00:00"),
        ("00:00:59:29", 1, "30000/1001", "00:01:00:00"),
        ("00:00:59;29", 1, "30000/1001", "00:01:00;02"),
        ("00:09:59;29", 1, "30000/1001", "00:10:00;00"),
        ("00:01:00;02", 107_892, "30000/1001", "01:01:00;02"),
        ("00:11:59;59", 1, "60000/1001", "00:12:00;04"),
        ("00:00:00;00", 0, 25, None),
        ("00:00:00:00", 0, 1000, None),
        ("unknown", 0, 25, None),
    ],
)
def test_shift_timecode(timecode, frame_count, frame_rate, expected):
    assert shift_timecode(timecode, frame_count, Fraction(frame_rate)) == expected


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
@pytest.mark.parametrize(("start", "expected"), [(0, "10:20:30:23"), (0.1, "10:20:31:01")])
def test_timecode_labels_first_output_frame(identity_style, tmp_path, suffix, start, expected):
    source = write_tagged_clip(tmp_path / "in.mov", video_tags={"timecode": "10:20:30:23"})
    excerpt = Excerpt(start_seconds=start)
    result = stylize(source, tmp_path / f"out{suffix}", style=identity_style, excerpt=excerpt)
    with av.open(result.output) as container:
        assert get_tags(container.streams.video[0])["timecode"] == expected
    assert result.notes == []


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
def test_file_tags_are_kept_or_named(identity_style, tmp_path, suffix):
    kept_tags = {"creation_time": CREATION_TIME, "title": "Café", "show": "Tides"}
    private_tags = {"location": "Secret", "make": "Secret", "comment": "Secret", "serial": "Secret"}
    source = write_tagged_clip(tmp_path / "in.mkv", kept_tags | private_tags, private_tags)
    result = stylize(source, tmp_path / f"out{suffix}", style=identity_style)
    if suffix == ".mov":
        del kept_tags["show"]
    with av.open(result.output) as container:
        assert kept_tags.items() <= get_tags(container).items()
    assert b"Secret" not in result.output.read_bytes()
    assert result.notes == [f"metadata left out: {'show, ' * (suffix == '.mov')}comment"]


@pytest.mark.parametrize(
    ("name", "expected"), [("out.gif", "title, creation time, timecode"), ("%d.png", "timecode")]
)
def test_metadata_that_format_lacks_is_named(identity_style, tmp_path, name, expected):
    tags = {"creation_time": CREATION_TIME, "title": "Tides", "timecode": "01:00:00:00"}
    source = write_tagged_clip(tmp_path / "in.mkv", tags)
    result = stylize(source, tmp_path / name, style=identity_style)
    assert result.notes == [f"metadata left out: {expected}"]


def test_track_names_and_flags_are_kept_or_named(identity_style, tmp_path):
    def label_tracks(output, video):
        video.metadata.update(title="Camera A", language="fra")
        output.streams.audio[0].metadata.update(title="Director", language="eng")
        output.streams.audio[0].disposition = Disposition.default | Disposition.comment

    path = media.write_clip(tmp_path / "in.mkv", audio_codecs=["aac"], prepare=label_tracks)
    for suffix in (".mp4", ".mkv"):
        path = stylize(path, tmp_path / f"out{suffix}", style=identity_style).output
    with av.open(path) as container:
        labels = [(stream.metadata["title"], stream.language) for stream in container.streams]
        assert labels == [("Camera A", "fra"), ("Director", "eng")]
        assert container.streams.audio[0].disposition & Disposition.comment
    result = stylize(path, tmp_path / "out.mov", style=identity_style)
    assert result.notes == ["metadata left out: comment track flag"]


def test_fonts_are_kept_and_other_attachments_are_named(identity_style, painting, tmp_path):
    def attach_files(output, _):
        output.add_attachment("sign.ttf", "application/octet-stream", b"glyphs")
        output.add_attachment("route.gpx", "application/gpx+xml", b"Secret")
        output.add_attachment("cover.png", "image/png", painting.read_bytes())

    source = media.write_clip(tmp_path / "in.mkv", prepare=attach_files)
    result = stylize(source, tmp_path / "out.mkv", style=identity_style)
    with av.open(result.output) as container:
        (font,) = container.streams[1:]
        assert (font.name, font.data) == ("sign.ttf", b"glyphs")
    assert result.notes == ["metadata left out: cover art, attachments"]
    result = stylize(source, tmp_path / "out.mp4", style=identity_style)
    assert result.notes == ["metadata left out: subtitle fonts, cover art, attachments"]


def test_data_track_is_named_and_chapter_track_is_not(identity_style, tmp_path):
    def add_chapter(output, _):
        chapter = {"id": 1, "start": 0, "end": 400, "time_base": Fraction(1, 1000)}
        output.set_chapters([chapter | {"metadata": {"title": "Opening"}}])

    source = media.write_clip(tmp_path / "chapters.mov", prepare=add_chapter)
    assert stylize(source, style=identity_style).notes == []
    source = media.write_clip(
        tmp_path / "telemetry.ts", prepare=lambda output, _: output.add_data_stream("klv")
    )
    assert stylize(source, style=identity_style).notes == ["metadata left out: data tracks"]


def test_stereoscopic_layout_is_named(identity_style, tmp_path):
    source = write_tagged_clip(tmp_path / "in.mkv", video_tags={"stereo_mode": "left_right"})
    assert stylize(source, style=identity_style).notes == ["metadata left out: stereoscopic layout"]


@pytest.mark.parametrize(
    ("mode", "expected"), [(0, []), (1, ["metadata left out: stereoscopic layout"])]
)
def test_monoscopic_st3d_box_gets_no_note(identity_style, tmp_path, mode, expected):
    """The box replaces `btrt`, which has 12 bytes of content."""
    source = media.write_clip(tmp_path / "in.mp4")
    before, _, after = source.read_bytes().rpartition(b"btrt")
    source.write_bytes(before + b"st3d" + bytes([0, 0, 0, 0, mode]) + after[5:])
    assert stylize(source, style=identity_style).notes == expected


@pytest.mark.parametrize(
    ("suffix", "loop", "gif_loop", "webp_loop"),
    [
        (".gif", None, None, 1),
        (".gif", 0, 0, 0),
        (".gif", 2, 2, 3),
        (".png", 3, 2, 3),
        (".webp", 1, None, 1),
    ],
)
def test_play_count_is_kept(identity_style, tmp_path, suffix, loop, gif_loop, webp_loop):
    """GIF counts repetitions, and the others count plays."""
    first, *rest = map(Image.fromarray, media.create_pan(3, step=9))
    first.save(source := tmp_path / f"in{suffix}", save_all=True, append_images=rest, loop=loop)
    for name, expected in [("out.gif", gif_loop), ("out.webp", webp_loop)]:
        with Image.open(stylize(source, tmp_path / name, style=identity_style).output) as image:
            assert image.info.get("loop") == expected
    expected_notes = [] if webp_loop == 1 else ["metadata left out: looping"]
    assert stylize(source, style=identity_style).notes == expected_notes


@pytest.mark.parametrize("suffix", [".gif", ".webp"])
def test_animation_from_video_loops_forever(identity_style, clip, tmp_path, suffix):
    with Image.open(stylize(clip, tmp_path / f"out{suffix}", style=identity_style).output) as image:
        assert image.info["loop"] == 0


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_photo_metadata_survives_two_passes(identity_style, tmp_path, suffix):
    source = write_photo(tmp_path / "in.jpg", xmp=XMP)
    result = stylize(source, tmp_path / f"between{suffix}", style=identity_style)
    assert result.notes == ["metadata left out: keywords"]
    for private_text in (b"Secret", b"GPS", b"Paris"):
        assert private_text not in result.output.read_bytes()
    stylize(result.output, tmp_path / "out.jpg", style=identity_style)
    with Image.open(tmp_path / "out.jpg") as image:
        exif = image.getexif()
        assert exif.get_ifd(ExifTags.IFD.Exif) == {
            Tag.DateTimeOriginal: "2011:02:03 06:05:06",
            Tag.SubsecTimeOriginal: "025",
            Tag.OffsetTimeOriginal: "+02:00",
        }
        assert exif[Tag.Artist].encode("latin-1").decode() == "Zoë"
        assert (image.size, exif.get(Tag.Orientation)) == ((32, 48), None)
        assert image.info["dpi"] == (300, 300)
        assert b">Salt &amp; sea<" in image.info["xmp"]
        assert b"<xmp:Rating>4<" in image.info["xmp"]


def test_creation_time_survives_video_to_sequence_to_video(identity_style, tmp_path):
    source = write_tagged_clip(tmp_path / "in.mp4", {"creation_time": CREATION_TIME})
    frames = stylize(source, tmp_path / "frames/%02d.png", style=identity_style).output
    with av.open(stylize(frames, tmp_path / "out.mp4", style=identity_style).output) as container:
        assert container.metadata["creation_time"] == CREATION_TIME


@pytest.mark.parametrize("date", ["0000:00:00 00:00:00", "    :  :     :  :  ", 7])
def test_invalid_photo_date_is_ignored(identity_style, tmp_path, date):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {Tag.DateTimeOriginal: date}
    Image.new("RGB", (32, 32)).save(tmp_path / "in.jpg", exif=exif)
    with Image.open(stylize(tmp_path / "in.jpg", style=identity_style).output) as image:
        assert image.getexif().get_ifd(ExifTags.IFD.Exif) == {}
