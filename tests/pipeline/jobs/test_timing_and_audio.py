from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from support import media

from steadybrush import Excerpt, SteadybrushError, stylize


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
@pytest.mark.parametrize("seed", range(3))
def test_frame_timestamps_are_preserved(identity_style, tmp_path, suffix, seed):
    milliseconds = np.random.default_rng(seed).integers(2, 300, 12).cumsum().tolist()
    source = media.write_clip(tmp_path / "in.mkv", milliseconds=milliseconds, audio_codecs=["aac"])
    output = stylize(source, tmp_path / f"out{suffix}", style=identity_style).output
    assert media.read_frame_times(output) == pytest.approx(
        media.read_frame_times(source), abs=0.002
    )
    assert media.find_beep_time(output) == pytest.approx(media.find_beep_time(source), abs=0.01)


def test_audio_packets_and_duration_are_unchanged(identity_style, clip):
    def read_duration_and_packets(path):
        with av.open(path) as container:
            return container.duration, [bytes(packet) for packet in container.demux(audio=0)]

    output = stylize(clip, style=identity_style).output
    assert read_duration_and_packets(output) == read_duration_and_packets(clip)


def test_audio_is_in_sync_after_an_hour(identity_style, tmp_path):
    """11,025 Hz μ-law is resampled, where rounding errors could accumulate."""
    with av.open(tmp_path / "in.mov", "w") as output:
        video = output.add_stream("libx264", 1, width=16, height=16)
        track = output.add_stream("pcm_mulaw", 11_025, layout="mono")
        for second in range(0, 3601, 60):
            frame = av.VideoFrame.from_ndarray(media.create_scene(16, 16))
            samples = np.zeros((1, 60 * 11_025 if second < 3600 else 5000), np.int16)
            samples[:, ::8] = 30_000 * (second == 3600)
            audio = av.AudioFrame.from_ndarray(samples, "s16", "mono")
            frame.pts, audio.pts, audio.sample_rate = second, second * 11_025, 11_025
            output.mux(video.encode(frame) + track.encode(audio))
        output.mux(video.encode(None))
    output = stylize(tmp_path / "in.mov", style=identity_style).output
    assert media.read_frame_times(output)[-1] == 3600
    assert media.find_beep_time(output) == pytest.approx(3600, abs=0.01)


def test_all_audio_tracks_are_kept_and_transcoding_is_reported(identity_style, tmp_path):
    source = media.write_clip(tmp_path / "in.mov", audio_codecs=["aac", "pcm_mulaw"])
    result = stylize(source, style=identity_style)
    beep_times = [media.find_beep_time(result.output, track) for track in (0, 1)]
    assert beep_times == pytest.approx([0.2] * 2, abs=0.01)
    assert result.notes == ["pcm_mulaw audio was re-encoded as aac"]


def test_excerpt_shifts_video_and_audio_equally(identity_style, clip):
    excerpt = Excerpt(start_seconds=0.12, end_seconds=0.36)
    output = stylize(clip, style=identity_style, excerpt=excerpt).output
    assert media.read_frame_times(output) == pytest.approx(np.arange(6) * 0.04)
    assert media.compute_difference(media.read_frames(output)[0], media.read_frames(clip)[3]) < 6
    assert media.find_beep_time(output) == pytest.approx(0.08, abs=0.01)


def test_concatenated_recordings_have_continuous_timestamps(identity_style, tmp_path):
    segment = media.write_clip(
        tmp_path / "segment.ts", media.create_pan(25), audio_codecs=["aac"]
    ).read_bytes()
    (tmp_path / "in.ts").write_bytes(segment * 2)
    times = media.read_frame_times(stylize(tmp_path / "in.ts", style=identity_style).output)
    assert np.diff(times) == pytest.approx([0.04] * 49, abs=0.03)


def test_avi_with_b_frames_has_constant_frame_rate(identity_style, tmp_path):
    def set_time_base(_, video):
        video.time_base = Fraction(1, 25)

    source = media.write_clip(tmp_path / "in.avi", prepare=set_time_base)
    times = media.read_frame_times(stylize(source, style=identity_style).output)
    assert times == pytest.approx(np.arange(12) * 0.04)


def test_animation_delays_are_preserved(identity_style, tmp_path):
    first, *rest = map(Image.fromarray, media.create_pan(3))
    first.save(tmp_path / "in.gif", save_all=True, append_images=rest, duration=[20, 500, 70])
    output = stylize(tmp_path / "in.gif", style=identity_style).output
    assert media.read_frame_times(output) == pytest.approx([0, 0.02, 0.52])


def test_chapters_are_kept_and_location_is_not(identity_style, tmp_path):
    def add_metadata(output, _):
        output.metadata["location"] = "+48.8577+002.2950/"
        chapter = {"id": 1, "start": 0, "end": 400, "time_base": Fraction(1, 1000)}
        output.set_chapters([chapter | {"metadata": {"title": "Opening"}}])

    source = media.write_clip(tmp_path / "in.mkv", prepare=add_metadata)
    with av.open(stylize(source, style=identity_style).output) as container:
        assert [chapter["metadata"]["title"] for chapter in container.chapters()] == ["Opening"]
        assert "48.8577" not in str(container.metadata)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_truncated_input_fails_unless_excerpt_ends_earlier(identity_style, tmp_path, suffix):
    source = media.write_clip(
        tmp_path / f"in{suffix}",
        [media.create_scene(96, 64, seed) for seed in range(75)],
        container_options={"movflags": "faststart"} if suffix == ".mp4" else {},
    )
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    with pytest.raises(SteadybrushError, match="truncated"):
        stylize(source, style=identity_style)
    assert list(tmp_path.iterdir()) == [source]
    assert stylize(source, style=identity_style, excerpt=Excerpt(end_seconds=1)).frames == 25


def test_latin1_tag_is_accepted(identity_style, tmp_path):
    source = media.write_clip(
        tmp_path / "in.avi", prepare=lambda output, _: output.metadata.update(title="Caf?")
    )
    source.write_bytes(source.read_bytes().replace(b"Caf?", "Café".encode("latin-1")))
    assert stylize(source, style=identity_style).frames == 12


def test_recording_without_declared_size_is_not_truncated(identity_style, tmp_path):
    source = media.write_clip(tmp_path / "in.mkv", container_options={"live": "1"})
    assert stylize(source, style=identity_style).frames == 12


def test_damaged_packet_is_counted(identity_style, clip):
    with av.open(clip) as container:
        position = list(container.demux(video=0))[5].pos
    content = bytearray(clip.read_bytes())
    content[position : position + 8] = b"\xff" * 8
    clip.write_bytes(content)
    result = stylize(clip, style=identity_style)
    assert result.frames == 11
    assert "damaged video packets" in result.notes[0]
