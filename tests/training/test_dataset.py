import random

import pytest
import torch
from PIL import Image
from support import media

from steadybrush import Recipe, SteadybrushError
from steadybrush.training.dataset import Dataset
from steadybrush.training.dataset_files import list_dataset_files

CPU = torch.device("cpu")


def test_frames_of_a_pair_are_interval_apart(tmp_path):
    fade = [media.create_scene(64, 64) * 0 + 20 + 10 * index for index in range(12)]
    path = media.write_clip(tmp_path / "fade.mp4", fade)
    dataset = Dataset([path], Recipe(interval=4, augment=False), device=CPU, on_note=pytest.fail)
    differences = [
        dataset.sample_sequence(2, 32, random.Random(seed)).diff(dim=0).mean() * 255
        for seed in range(9)
    ]
    assert torch.stack(differences).tolist() == pytest.approx([40] * 9, abs=2)


def test_unreadable_file_is_skipped_and_named(clip, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"nonsense")
    notes = []
    Dataset([tmp_path], Recipe(), device=CPU, on_note=notes.append)
    assert ["broken.mp4" in note for note in notes] == [True]
    with pytest.raises(SteadybrushError, match="none of the footage"):
        Dataset([tmp_path / "broken.mp4"], Recipe(), device=CPU, on_note=notes.append)


def test_davis_layout_gives_training_clips_without_annotations(tmp_path):
    for directory in (
        "JPEGImages/480p/bear",
        "JPEGImages/480p/camel",
        "JPEGImages/1080p/bear",
        "Annotations/480p/bear",
    ):
        (tmp_path / directory).mkdir(parents=True)
        for index in range(5):
            image = Image.new("RGB", (32, 32), (40 * index,) * 3)
            image.save(tmp_path / directory / f"{index:05d}.jpg")
    (tmp_path / "ImageSets/2017").mkdir(parents=True)
    (tmp_path / "ImageSets/2017/train.txt").write_text("bear\n")
    assert list_dataset_files(tmp_path) == [tmp_path / "JPEGImages/480p/bear/%05d.jpg"]
    dataset = Dataset([tmp_path], Recipe.paper(), device=CPU, on_note=pytest.fail)
    differences = dataset.sample_sequence(4, 16, random.Random(0)).mean((1, 2, 3)).diff() * 255
    assert differences.tolist() == pytest.approx([40] * 3, abs=1)
