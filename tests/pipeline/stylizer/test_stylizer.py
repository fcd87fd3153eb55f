import numpy as np
import pytest
from support import media
from support.backends import CPU_BACKENDS, every_backend

from steadybrush import Look, SteadybrushError, Stylizer, list_styles
from steadybrush.evaluation.metrics import OpticalFlow
from steadybrush.pipeline.stylizer.resize import compute_working_size

every_style = pytest.mark.parametrize("style", list_styles(), ids=lambda style: style.name)


@every_backend
@pytest.mark.parametrize("size", [(1, 1), (3, 50), (97, 61), (1300, 731)])
def test_the_output_has_the_size_of_the_input(backend, size):
    stylizer, frame = Stylizer(backend=backend), media.create_scene(*size)
    for _ in range(2):
        stylized = stylizer.paint(frame)
        assert (stylized.shape, stylized.dtype) == (frame.shape, np.uint8)


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_output_is_fed_back_until_a_cut_a_new_size_or_a_reset(backend, counting_style):
    stylizer = Stylizer(counting_style, backend=backend)
    dark, light = np.full((32, 32, 3), 20, np.uint8), np.full((32, 32, 3), 200, np.uint8)
    frames = [dark, dark + 1, dark, light, light, light[:30], light[:30]]
    stylized = [stylizer.paint(frame) for frame in frames]
    assert [frame.max() for frame in stylized] == [1, 2, 3, 1, 2, 1, 2]
    stylizer.reset()
    assert stylizer.paint(light[:30]).max() == 1


@every_backend
def test_mutating_a_result_does_not_affect_the_next_one(backend):
    frame, results = media.create_scene(64, 64), []
    for mutates_result in (False, True):
        stylizer = Stylizer(backend=backend)
        first = stylizer.paint(frame)
        if mutates_result:
            first[:] = 255
        results.append(stylizer.paint(frame))
    assert np.array_equal(*results)


@every_style
def test_bundled_styles_are_small_and_had_a_c_fdb_stage(style):
    assert style.path.stat().st_size < 1.2e6
    assert style.recipe["temporal_loss"] == "c-fdb"
    assert style.recipe["stage_steps"]["temporal"] >= 100


@every_style
def test_int8_matches_fp32(style):
    frame = media.create_scene(320, 240)
    fp32_output, int8_output = (
        Stylizer(style, precision=precision).paint(frame) for precision in ("fp32", "int8")
    )
    assert 0 < media.compute_difference(fp32_output, int8_output) < 3
    assert media.compute_difference(fp32_output, frame) > 15


@pytest.mark.parametrize(
    "name", [style.name for style in list_styles() if style.network == "fast-rnn"]
)
def test_int8_adds_no_grid_artifact(name):
    frame = media.create_scene(320, 240)
    fp32_output, int8_output = (
        Stylizer(name, precision=precision).paint(frame) for precision in ("fp32", "int8")
    )
    error_by_cell_offset = (
        (int8_output - fp32_output.astype(float)).reshape(60, 4, 80, 4, 3).mean((0, 2))
    )
    assert error_by_cell_offset.std((0, 1)).max() < 0.3


def test_recurrent_state_reduces_flicker_in_a_pan():
    frames, stylizer = media.create_pan(8, 320, 240, step=3), Stylizer()
    with_state = [stylizer.paint(frame) for frame in frames]
    without_state = [stylizer.reset() or stylizer.paint(frame) for frame in frames]
    flow = OpticalFlow(*frames[-2:])
    assert flow.compute_flicker(*with_state[-2:]) < 0.7 * flow.compute_flicker(*without_state[-2:])


@pytest.mark.parametrize(
    "contrast", [1, 0.5], ids=["high contrast", "below the scene cut threshold"]
)
def test_a_scene_cut_causes_no_ghosting(contrast):
    before, after = (
        (media.create_scene(320, 240, seed) * contrast).astype(np.uint8) for seed in (1, 2)
    )
    stylizer = Stylizer()
    expected = stylizer.paint(after)
    for _ in range(4):
        stylizer.paint(before)
    assert media.compute_difference(stylizer.paint(after), expected) <= 3


def test_a_moving_object_causes_no_ghosting():
    background, stylizer = media.create_scene(320, 240), Stylizer()
    for left in (40, 40, 40, 220):
        frame = background.copy()
        frame[80:140, left : left + 60] = 255
        stylized = stylizer.paint(frame)
    vacated = np.s_[80:140, 40:100]
    assert media.compute_difference(stylized[vacated], Stylizer().paint(frame)[vacated]) <= 3


@pytest.mark.parametrize("name", ["starry-night", "starry-night-rnn"])
def test_ten_thousand_frames_neither_drift_nor_saturate(name):
    forward, stylizer = media.create_pan(11, 48, 32), Stylizer(name)
    cycle = forward + forward[-2:0:-1]
    cycles = [[stylizer.paint(frame) for frame in cycle] for _ in range(10_000 // len(cycle))]
    assert media.compute_difference(cycles[3], cycles[-1]) < 2
    assert np.isin(cycles[-1], (0, 255)).mean() < 0.02


@pytest.mark.parametrize("name", ["starry-night", "starry-night-sfn", "starry-night-rnn"])
def test_a_fade_to_black_is_preserved(name):
    frame, stylizer = media.create_scene(96, 64), Stylizer(name)
    means = [
        stylizer.paint((frame * gain).astype(np.uint8)).mean() for gain in (0.4, 0.15, 0.05, 0)
    ]
    assert means[0] > 1.3 * means[1] > 2 * means[2] > means[3] == 0


def test_strength_mixes_source_and_stylized_frame():
    frame = media.create_scene(96, 64)
    none, half, full = (
        Stylizer(look=Look(strength=strength)).paint(frame) for strength in (0, 0.5, 1)
    )
    assert np.array_equal(none, frame)
    assert media.compute_difference(half, frame / 2 + full / 2) < 1


def test_keep_colors_leaves_a_gray_scene_gray():
    gray = media.create_scene(96, 64)[..., :1].repeat(3, 2)
    source_colors, style_colors = (
        Stylizer(look=Look(keep_colors=keep)).paint(gray) for keep in (True, False)
    )
    assert np.ptp(source_colors, axis=2).max() <= 2 < np.ptp(style_colors, axis=2).mean()
    assert media.compute_difference(source_colors, gray) > 5


def test_large_frames_keep_the_sharp_edges_of_the_source(identity_style):
    assert compute_working_size((3840, 2160), brush_size=1) == (1280, 720)
    assert compute_working_size((1280, 720), brush_size=1) == (1280, 720)
    assert compute_working_size((1280, 720), brush_size=2) == (640, 360)
    lines = np.zeros((1080, 1920, 3), np.uint8)
    lines[:, ::2] = 200
    assert media.compute_difference(Stylizer(identity_style).paint(lines), lines) < 1


@pytest.mark.parametrize(
    ("size", "brush_size", "expected"),
    [
        ((3440, 1440), 0.5, (3440, 1440)),
        ((90_000, 720), 1, (16_384, 132)),
        ((7200, 720), 0.5, (7072, 708)),
        ((1, 100_000), 0.5, (2, 16_384)),
    ],
)
def test_the_working_size_is_bounded(size, brush_size, expected):
    assert compute_working_size(size, brush_size=brush_size) == expected


@pytest.mark.parametrize("size", [(100_000, 1), (1, 100_000)], ids=str)
def test_the_thinnest_frame_keeps_its_size(identity_style, size):
    frame = np.full((*size[::-1], 3), 90, np.uint8)
    assert np.array_equal(Stylizer(identity_style).paint(frame), frame)


@pytest.mark.parametrize(
    "frame", [np.zeros((8, 8, 3)), np.zeros((8, 8), np.uint8), np.zeros((0, 8, 3), np.uint8), None]
)
def test_an_invalid_frame_is_refused(frame, identity_style):
    with pytest.raises(SteadybrushError, match="the frame is"):
        Stylizer(identity_style).paint(frame)
