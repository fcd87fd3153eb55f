"""Each metric on stylizers whose value is known by construction."""

import math

import cv2
import numpy as np
import pytest

from steadybrush.evaluation.stylizer_metrics import (
    StylizerUnderTest,
    create_pan,
    measure_adherence,
    measure_exposure_ratio,
    measure_fade_correlation,
    measure_ghost,
    measure_retention,
)

HEIGHT, WIDTH = 128, 256


def create_constant_frame(level):
    return np.full((HEIGHT, WIDTH, 3), level, np.uint8)


def convert_to_frame(levels):
    return np.dstack([levels.round().clip(0, 255).astype(np.uint8)] * 3)


def create_texture(seed):
    noise = np.random.default_rng(seed).standard_normal((HEIGHT, WIDTH))
    texture = cv2.GaussianBlur(noise, (0, 0), 1)
    return 20 * texture / texture.std()


GRAY = create_constant_frame(128)
TEXTURE = create_texture(0)
TEXTURED = convert_to_frame(128 + create_texture(1))
IS_LEFT_HALF = np.arange(WIDTH) < WIDTH // 2
FLAT_ON_LEFT = convert_to_frame(128 + create_texture(1) * ~IS_LEFT_HALF)


def create_stylizer(function):
    """`function` receives every frame since the last reset, and returns the last one's output."""
    history = []

    def stylize_frame(frame):
        history.append(frame)
        return function(history)

    return StylizerUnderTest(stylize_frame, history.clear)


def shift_with_pan(texture, history):
    """Rounded to whole pixels, which is exact in frames 16 and 24."""
    index = len(history) - 1
    return np.roll(texture, (-round(index * 15 / 8), -round(index * 13 / 8)), (0, 1))


@pytest.mark.parametrize("gain", [0.5, 1, 1.5])
def test_retention_is_the_contrast_of_frame_24_over_that_of_a_first_frame(gain):
    stylizer = create_stylizer(
        lambda history: convert_to_frame(128 + TEXTURE * {1: 1, 25: gain}.get(len(history), 0))
    )
    assert measure_retention(stylizer, [GRAY] * 30) == pytest.approx(gain, abs=0.01)


def test_retention_counts_only_flat_pixels():
    stylizer = create_stylizer(
        lambda history: convert_to_frame(
            128 + TEXTURE * np.where(IS_LEFT_HALF & (len(history) > 1), 0.5, 1)
        )
    )
    assert measure_retention(stylizer, [FLAT_ON_LEFT] * 25) == pytest.approx(0.5, abs=0.01)


def test_retention_refuses_a_short_clip():
    with pytest.raises(ValueError, match=r"len\(frames\)=24"):
        measure_retention(StylizerUnderTest(np.copy, None), [GRAY] * 24)


@pytest.mark.parametrize("moving_fraction", [0, 0.5, 1])
def test_adherence_is_the_fraction_of_the_texture_that_moves_with_the_pan(moving_fraction):
    fixed_texture = math.sqrt(1 - moving_fraction) * create_texture(2)
    moving_texture = math.sqrt(moving_fraction) * TEXTURE
    stylizer = create_stylizer(
        lambda history: convert_to_frame(
            128 + fixed_texture + shift_with_pan(moving_texture, history)
        )
    )
    assert measure_adherence(stylizer, GRAY) == pytest.approx(moving_fraction, abs=0.04)


def test_adherence_counts_only_flat_pixels():
    stylizer = StylizerUnderTest(
        lambda frame: convert_to_frame(frame[..., 0] + TEXTURE / 2), reset_state=None
    )
    assert measure_adherence(stylizer, FLAT_ON_LEFT) == pytest.approx(0, abs=0.06)


def test_pan_has_known_motion_and_one_level_of_noise():
    frames = [frame.astype(float) for frame in create_pan(TEXTURED)]
    error = frames[24][:-45, :-39] - TEXTURED[45:, 39:]
    # Rounding to 8 bits adds a variance of 1/12.
    assert error.std() == pytest.approx(math.sqrt(1 + 1 / 12), abs=0.02)
    noise = [frame.ravel() for frame in create_pan(GRAY)[:2]]
    assert np.corrcoef(*noise)[0, 1] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    ("image", "output"), [(TEXTURED, TEXTURED), (GRAY, GRAY)], ids=["no-flat-pixels", "no-strokes"]
)
def test_retention_and_adherence_can_be_undefined(image, output):
    stylizer = StylizerUnderTest(lambda _: output, reset_state=None)
    assert math.isnan(measure_retention(stylizer, [image] * 25))
    assert math.isnan(measure_adherence(stylizer, image))


@pytest.mark.parametrize(
    ("function", "expected_correlation", "expected_ratio"),
    [
        (np.copy, 1, 0.25),
        (np.invert, -1, (255 - 32) / (255 - 128)),
        # A step in the last of n frames correlates with a ramp by sqrt(3 / (n + 1)).
        (lambda frame: GRAY * frame.any(), math.sqrt(3 / 26), 1),
        (np.zeros_like, math.nan, math.nan),
    ],
    ids=["identity", "negative", "normalized", "black"],
)
def test_lighting(function, expected_correlation, expected_ratio):
    stylizer = StylizerUnderTest(function, reset_state=None)
    actual = (measure_fade_correlation(stylizer, GRAY), measure_exposure_ratio(stylizer, GRAY))
    assert actual == pytest.approx((expected_correlation, expected_ratio), abs=0.001, nan_ok=True)


def test_each_exposure_starts_from_a_reset_state():
    stylizer = create_stylizer(lambda history: history[0])
    assert measure_exposure_ratio(stylizer, GRAY) == pytest.approx(0.25)


@pytest.mark.parametrize(("level", "expected"), [(28, 50), (228, 50), (128, 0)])
def test_ghost_of_an_average_over_two_frames_is_half_the_cut(level, expected):
    stylizer = create_stylizer(lambda history: np.mean(history[-2:], 0).astype(np.uint8))
    assert measure_ghost(stylizer, [create_constant_frame(level)] * 3, GRAY) == expected


def test_ghost_refuses_a_change_of_size():
    with pytest.raises(ValueError, match=r"expected \(128, 256, 3\)"):
        measure_ghost(StylizerUnderTest(np.copy, None), [GRAY[:64]], GRAY)


def test_stylizer_without_state_receives_only_measured_frames():
    received_levels = []

    def stylize_frame(frame):
        received_levels.append(frame.max())
        return frame

    frames = [create_constant_frame(level) for level in range(5)]
    StylizerUnderTest(stylize_frame, None).stylize_sequence(frames, [1, -1])
    assert received_levels == [1, 4]


def test_stylizer_may_reuse_its_output_buffer():
    buffer = np.empty_like(GRAY)
    stylizer = StylizerUnderTest(lambda frame: np.positive(frame, out=buffer), None)
    assert measure_fade_correlation(stylizer, GRAY) == pytest.approx(1, abs=0.001)
