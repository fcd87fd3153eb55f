"""Outputs play at the right speed, with audio, and declare what they contain."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence
from support import media

from steadybrush import Encoding, Excerpt, stylize
from steadybrush.pipeline.media.formats import CODECS
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.sinks.video_encoder import VideoEncoder

# Plays the video to its end, and decodes its audio.
PLAY_VIDEO = """async (bytes) => {
  const data = new Uint8Array(bytes);
  const video = document.createElement("video");
  video.muted = true;
  video.src = URL.createObjectURL(new Blob([data]));
  await new Promise((resolve, reject) => {
    video.onended = resolve;
    video.onerror = () => reject(new Error(video.error.message));
    video.play();
  });
  const audio = await new OfflineAudioContext(1, 1, 48000).decodeAudioData(data.buffer);
  const beepIndex = audio.getChannelData(0).findIndex((sample) => Math.abs(sample) > 0.2);
  return [video.videoWidth, video.duration, beepIndex / 48000];
}"""
# Returns the delay of each frame in milliseconds, as the browser displays it.
READ_DELAYS = """async ([bytes, type]) => {
  const decoder = new ImageDecoder({ data: new Uint8Array(bytes), type });
  await Promise.all([decoder.completed, decoder.tracks.ready]);
  const delays = [];
  for (let frameIndex = 0; frameIndex < decoder.tracks.selectedTrack.frameCount; frameIndex++) {
    delays.push((await decoder.decode({ frameIndex })).image.duration / 1000);
  }
  return delays;
}"""


def read_delays(path):
    with Image.open(path) as image:
        return [frame.convert("RGB").info["duration"] for frame in ImageSequence.Iterator(image)]


def read_audio_codec(path):
    with av.open(path) as container:
        return container.streams.audio[0].codec_context.codec.canonical_name


def read_audible_samples(path):
    """Return the time of the first sample at or after zero, and the samples from there."""
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return max(0, frames[0].time), samples[max(0, round(-frames[0].time * media.SAMPLE_RATE)) :]


@pytest.mark.parametrize("audio_codec", ["aac", "ac3", "eac3", "alac", "libmp3lame", "pcm_s16le"])
def test_default_output_plays_with_audio_in_chromium(page, identity_style, tmp_path, audio_codec):
    source = media.write_clip(tmp_path / "in.mov", audio_codecs=[audio_codec])
    output = stylize(source, style=identity_style).output
    width, duration, beep_time = page.evaluate(PLAY_VIDEO, list(output.read_bytes()))
    assert (width, duration) == (96, pytest.approx(0.48, abs=0.04))
    # Web Audio removes MP3's encoder delay although the edit list has, in the source too.
    expected_time = 0.2
    if audio_codec == "libmp3lame":
        _, _, expected_time = page.evaluate(PLAY_VIDEO, list(source.read_bytes()))
    assert beep_time == pytest.approx(expected_time, abs=0.01)
    assert media.find_beep_time(output) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("suffix", "expected"), [(".mp4", "aac"), (".mov", "ac3"), (".mkv", "ac3")]
)
def test_ac3_is_transcoded_only_for_mp4(identity_style, tmp_path, suffix, expected):
    source = media.write_clip(tmp_path / "in.mkv", audio_codecs=["ac3"])
    result = stylize(source, tmp_path / f"out{suffix}", style=identity_style)
    assert read_audio_codec(result.output) == expected
    assert result.notes == (["ac3 audio was re-encoded as aac"] if expected == "aac" else [])


def test_low_rate_mp3_is_transcoded_for_mp4(identity_style, tmp_path, monkeypatch):
    monkeypatch.setattr(media, "SAMPLE_RATE", 11_025)
    source = media.write_clip(tmp_path / "in.mkv", audio_codecs=["libmp3lame"])
    output = stylize(source, style=identity_style).output
    assert read_audio_codec(output) == "aac"
    assert media.find_beep_time(output) == pytest.approx(media.find_beep_time(source), abs=0.01)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".mov"])
def test_losslessly_cut_mp4_keeps_all_audio(identity_style, tmp_path, suffix):
    """The edit list hides the first second, so the beep at 1.2 s plays at 0.2 s."""
    with av.open(tmp_path / "in.mp4", "w") as container:
        video = container.add_stream("libx264", 25, width=32, height=32)
        audio = container.add_stream("aac", 48_000, layout="mono")
        for pts in range(-25, 15):
            frame = av.VideoFrame.from_ndarray(media.create_scene(32, 32))
            frame.pts = pts
            container.mux(video.encode(frame))
        seconds = np.arange(-48_000, 28_800) / 48_000
        wave = np.sin(seconds * 2 * np.pi * 880) * np.where(abs(seconds - 0.25) < 0.05, 0.5, 0.1)
        frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
        frame.pts, frame.sample_rate = -48_000, 48_000
        container.mux(video.encode(None) + audio.encode(frame) + audio.encode(None))
    output = stylize(tmp_path / "in.mp4", tmp_path / f"out{suffix}", style=identity_style).output
    assert media.read_frame_times(output) == pytest.approx(np.arange(15) * 0.04, abs=0.001)
    assert media.find_beep_time(output) == pytest.approx(0.2, abs=0.002)
    start_time, samples = read_audible_samples(output)
    assert start_time == pytest.approx(0, abs=0.001)
    assert samples[:28_000] == pytest.approx(wave[48_000:76_000], abs=0.15)
    assert samples[:500].std() > 0.06

    excerpt = Excerpt(start_seconds=0.12)
    stylize(tmp_path / "in.mp4", output, style=identity_style, excerpt=excerpt, overwrite=True)
    assert media.find_beep_time(output) == pytest.approx(0.08, abs=0.002)


@pytest.mark.parametrize(
    ("suffix", "frame_rate", "expected_count"),
    [("gif", 50, 25), ("gif", 60, 25), ("gif", 120, 25), ("webp", 60, 30), ("webp", 120, 46)],
)
def test_fast_animation_keeps_its_speed_in_chromium(
    page, identity_style, tmp_path, suffix, frame_rate, expected_count
):
    for index, frame in enumerate(media.create_pan(frame_rate // 2, 32, 32, step=3)):
        Image.fromarray(frame).save(tmp_path / f"{index}.png")
    excerpt = Excerpt(frame_rate=frame_rate)
    result = stylize(
        tmp_path / "%d.png", tmp_path / f"out.{suffix}", style=identity_style, excerpt=excerpt
    )
    # ImageDecoder needs a secure context, which a file is.
    page.goto((tmp_path / "0.png").as_uri())
    delays = page.evaluate(READ_DELAYS, [list(result.output.read_bytes()), f"image/{suffix}"])
    assert (len(delays), sum(delays)) == (expected_count, pytest.approx(500, abs=10))
    dropped_count = result.frames - expected_count
    expected_counts = [str(dropped_count)] if dropped_count else []
    assert [note.rpartition(" ")[2] for note in result.notes] == expected_counts


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".mp4", ".mkv", ".webm"])
def test_last_frame_keeps_its_duration(identity_style, tmp_path, suffix):
    first, *rest = map(Image.fromarray, media.create_pan(3, step=9))
    first.save(tmp_path / "in.gif", save_all=True, append_images=rest, duration=[40, 60, 2000])
    output = stylize(tmp_path / "in.gif", tmp_path / f"out{suffix}", style=identity_style).output
    if suffix in (".gif", ".webp"):
        assert read_delays(output) == [40, 60, 2000]
    else:
        with av.open(output) as container:
            assert container.duration == 2_100_000


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
@pytest.mark.parametrize(("content", "expected_level"), [("flat", 10), ("noise", 20)])
def test_h264_level_covers_bit_rate(identity_style, tmp_path, suffix, content, expected_level):
    """Levels 1, 1.3 and 2 of the High profile allow 0.08, 0.96 and 2.5 Mbit/s."""
    frames = np.random.default_rng(0).integers(0, 256, (30, 96, 128, 3), np.uint8)
    source = media.write_clip(tmp_path / "in.mkv", frames if content == "noise" else frames * 0)
    output = stylize(source, tmp_path / f"out{suffix}", style=identity_style).output
    with av.open(output) as container:
        codec = container.streams.video[0].codec_context
        # The level of the configuration record, and that of the SPS in it.
        assert (codec.extradata[3], codec.level) == (expected_level, expected_level)
        bit_rate = 8 * sum(packet.size for packet in container.demux()) / 1.2
    assert 960_000 < bit_rate < 2_500_000 if content == "noise" else bit_rate < 80_000
    assert media.compute_difference(media.read_frames(output), media.read_frames(source)) < 15


@pytest.mark.parametrize("movflags", ["empty_moov", "empty_moov+hybrid_fragmented"])
def test_h264_level_is_corrected_in_fragmented_file(tmp_path, movflags):
    noise = np.random.default_rng(0).integers(0, 256, (30, 96, 128, 3), np.uint8)
    frames, path = list(map(Frame, noise)), tmp_path / "out.mp4"
    with av.open(path, "w", container_options={"movflags": movflags}) as output:
        encoder = VideoEncoder(
            output, CODECS["h264"], frames[0], frame_rate=Fraction(15), time_base=Fraction(1, 15)
        )
        for index, frame in enumerate(frames):
            encoder.write(replace(frame, time_seconds=Fraction(index, 15)))
        encoder.flush()
    encoder.correct_level(path)
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.extradata[3], codec.level) == (20, 20)
    assert len(media.read_frames(path)) == 30


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_prores_frame_header_is_tagged_bt709(identity_style, tmp_path, mode):
    Image.new(mode, (32, 32), "red").save(tmp_path / "in.png")
    encoding = Encoding(codec="prores")
    stylize(tmp_path / "in.png", tmp_path / "out.mov", style=identity_style, encoding=encoding)
    with av.open(tmp_path / "out.mov") as container:
        content = bytes(next(container.demux()))
    # Primaries, transfer and matrix are bytes 14 to 16 of the header that follows "icpf".
    assert (content[4:8], list(content[22:25])) == (b"icpf", [1, 1, 1])


@pytest.mark.parametrize("name", ["out.mp4", "%d.jpg"])
def test_transparency_in_a_later_frame_is_reported_once(identity_style, tmp_path, name):
    first, *rest = (Image.new("RGBA", (32, 32), (9, 9, 9, alpha)) for alpha in (255, 128, 0))
    first.save(tmp_path / "in.png", save_all=True, append_images=rest, loop=1)
    (note,) = stylize(tmp_path / "in.png", tmp_path / name, style=identity_style).notes
    assert note.startswith("transparency became white")
