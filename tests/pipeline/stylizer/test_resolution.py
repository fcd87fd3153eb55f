import numpy as np
import pytest

from steadybrush.pipeline.stylizer.resolution import ResolutionController


def test_resolution_falls_to_meet_the_budget_and_recovers():
    controller = ResolutionController()

    def simulate_frames(full_size_seconds, frame_count):
        for _ in range(frame_count):
            controller.add_sample(
                full_size_seconds * controller.resolution**2, budget_seconds=1 / 30, short_side=720
            )
        return controller.resolution

    assert simulate_frames(0.03, 300) == 1
    assert simulate_frames(0.07, 100) == simulate_frames(0.07, 2000) == pytest.approx(0.49)
    assert simulate_frames(0.01, 2000) == 1
    assert 180 <= 720 * simulate_frames(10, 50) < 225


def test_background_work_is_shed_before_resolution():
    tasks = [True]
    controller = ResolutionController(shed_load=lambda: bool(tasks) and tasks.pop())
    for _ in range(300):
        controller.add_sample(0.05 if tasks else 0.03, budget_seconds=1 / 30, short_side=720)
        assert controller.resolution == 1
    assert not tasks


def test_retries_of_a_failing_resolution_back_off():
    controller, retry_indices = ResolutionController(), []
    for index in range(30 * 600):
        previous = controller.resolution
        seconds = 0.04 if previous == 1 else 0.015
        controller.add_sample(seconds, budget_seconds=1 / 30, short_side=480)
        retry_indices += [index] * (controller.resolution > previous)
    assert 3 < len(retry_indices) < 9
    assert (np.diff(retry_indices, 2) > 0).all()
