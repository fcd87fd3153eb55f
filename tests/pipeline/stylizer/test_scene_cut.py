import numpy as np
import pytest
from support import media

from steadybrush import Stylizer
from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.stylizer.scene_cut import SceneCutDetector


@pytest.mark.parametrize("pixel_format", PixelFormat)
@pytest.mark.parametrize("size", [(2, 2), (50, 34), (320, 240)], ids=str)
@pytest.mark.parametrize(
    ("color", "expected"),
    [((127, 127, 127), False), ((133, 133, 133), True), ((190, 64, 190), True)],
    ids=["below the threshold", "above the threshold", "same luma"],
)
def test_the_decision_does_not_depend_on_the_pixel_format(pixel_format, size, color, expected):
    detector = SceneCutDetector()
    first, second = (
        convert_frame(Frame(np.full((*size[::-1], 3), value, np.uint8)), pixel_format)
        for value in (100, color)
    )
    assert [detector.detect_cut(frame) for frame in (first, first)] == [True, False]
    assert detector.detect_cut(second) is expected


@pytest.mark.parametrize("pixel_format", PixelFormat)
def test_fast_motion_does_not_reset_a_motion_compensated_style(pixel_format):
    pan = np.array(media.create_pan(2, 320, 240, step=8))
    frames = [convert_frame(Frame(np.uint8((pixels > 128) * 255)), pixel_format) for pixels in pan]
    detector, stylizer = SceneCutDetector(), Stylizer(precision="fp32")
    assert [detector.detect_cut(frame) for frame in frames] == [True, True]
    _, with_state = (stylizer.submit_frame(frame)().pixels for frame in frames)
    stylizer.reset()
    assert media.compute_difference(with_state, stylizer.submit_frame(frames[1])().pixels) > 1
