import shutil

import pytest
from PIL import Image
from support import media

from steadybrush import SteadybrushError, study
from steadybrush.evaluation.study.trials import find_trials


@pytest.fixture
def style_directory(study_directory):
    return study_directory / "night"


def scan_directory(study_directory):
    notes = []
    return find_trials(study_directory, on_note=notes.append), notes


def write_video(path, frame_count=25, **options):
    return media.write_clip(path, media.create_pan(frame_count), **options)


def write_truncated(path):
    write_video(
        path, options={"movflags": "faststart"} if path.suffix == ".mp4" else {}, codec="libvpx-vp9"
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


def write_corrupt(path):
    content = write_video(path).read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + b"\xff" * 400 + content[middle + 400 :])


def test_complete_study_reports_only_its_counts(study_directory):
    (study_directory / "notes" / "drafts").mkdir(parents=True)
    trials, notes = scan_directory(study_directory)
    assert [trial.task for trial in trials] == ["stability"] * 2 + ["quality"] * 2
    assert notes == ["night: 2 methods, 2 clips, 4 trials"]


def test_wrong_layout_is_refused(tmp_path):
    with pytest.raises(SteadybrushError, match="STYLE/METHOD/CLIP"):
        study(tmp_path)


@pytest.mark.parametrize(
    ("name", "write_file", "reason"),
    [
        ("two.mp4", lambda path: path.touch(), "is empty"),
        ("two.mp4", lambda path: path.write_bytes(b"nonsense"), "is not a video"),
        ("two.mp4", write_truncated, "is truncated"),
        ("two.webm", write_truncated, "is truncated"),
        ("two.mp4", write_corrupt, "has damaged video packets"),
        ("two.mp4", lambda path: write_video(path, 10), "lasts 0.40 s"),
        ("two.mp4", lambda path: write_video(path, 50), "lasts 2.00 s"),
        ("two.mov", write_video, "is not MP4 or WebM"),
        ("two.mp4", lambda path: write_video(path, format="mpegts"), "is not MP4 or WebM inside"),
        ("two.mp4", lambda path: write_video(path, codec="mpeg4"), "is mpeg4"),
    ],
)
def test_unusable_video_is_named_and_skipped(style_directory, name, write_file, reason):
    (style_directory / "third").mkdir()
    # One frame shorter than the other methods, which is within the tolerance.
    write_video(style_directory / "third" / "one.mp4", 24)
    write_file(path := style_directory / "third" / name)
    trials, (note, counts) = scan_directory(style_directory.parent)
    assert note.startswith(f"skipped: {path} {reason}")
    assert counts == "night: 3 methods, 2 clips, 8 trials"
    assert {trial.methods for trial in trials if trial.clip == "two"} == {("bright", "dark")}


def test_shorter_of_two_videos_is_named(style_directory):
    write_video(path := style_directory / "bright" / "two.webm", 5, codec="libvpx-vp9")
    _, notes = scan_directory(style_directory.parent)
    assert notes[0].startswith(f"skipped: {path} lasts 0.20 s")
    assert notes[-1] == "night: 2 methods, 1 clip, 2 trials"


def test_missing_and_duplicate_videos_are_named(style_directory):
    (style_directory / "dark" / "two.webm").unlink()
    write_video(style_directory / "dark" / "one.mp4")
    assert scan_directory(style_directory.parent)[1] == [
        f"skipped: {style_directory / 'dark' / 'one.webm'} is the same clip as one.mp4",
        f"missing from {style_directory / 'dark'}: two",
        f"skipped: {style_directory / 'bright' / 'two.webm'} has no other method to compare",
        "night: 2 methods, 1 clip, 2 trials",
    ]


def test_painting_is_selected_by_name(study_directory, style_directory):
    Image.new("RGB", (8, 8)).save(style_directory / "compare.jpg")
    assert scan_directory(study_directory)[0][0].painting.name == "painting.png"
    shutil.copy(style_directory / "compare.jpg", style_directory / "painting.jpg")
    assert scan_directory(study_directory)[0][0].painting.name == "painting.jpg"


def test_other_image_is_the_painting_only_if_it_is_the_only_one(study_directory, style_directory):
    path = (style_directory / "painting.png").rename(style_directory / "night.png")
    trials, notes = scan_directory(study_directory)
    assert (trials[0].painting, notes[0]) == (path, f"using {path} as the painting")
    shutil.copy(path, style_directory / "compare.png")
    with pytest.raises(SteadybrushError, match=r"\(compare\.png, night\.png\); name one"):
        scan_directory(study_directory)


def test_damaged_painting_is_refused(study_directory, style_directory):
    (style_directory / "painting.png").write_bytes(b"nonsense")
    with pytest.raises(SteadybrushError, match=r"painting\.png"):
        scan_directory(study_directory)
