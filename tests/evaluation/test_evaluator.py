from support import media

from steadybrush.evaluation.evaluator import METRIC_NAMES, Evaluator, compute_means


def test_only_the_style_distance_needs_vgg(painting, tmp_path):
    evaluator = Evaluator(painting, tmp_path / "missing.safetensors", use_vgg=False)
    (series,) = evaluator.measure([frame] for frame in media.create_pan(2))
    assert set(METRIC_NAMES) - set(compute_means(series)) == {"style_distance"}
