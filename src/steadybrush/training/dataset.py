"""The training dataset: photos and short frame sequences, kept in memory as uint8."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.common.errors import InputError, TrainingError
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.sequences import list_sequence_files
from steadybrush.pipeline.sources.base import create_no_frames_error, read_frames
from steadybrush.pipeline.sources.files import open_source
from steadybrush.training.dataset_files import list_dataset_files
from steadybrush.training.images import convert_to_tensor
from steadybrush.training.recipe import Recipe

_MAX_FRAME_SIZE = 854
_SEQUENCES_PER_VIDEO = 8
_SEQUENCE_LENGTH = 4
_MAX_MEMORY_BYTES = 2 * 2**30
_ZOOM_RANGE = (0.55, 1.1)
# The probability that a single-frame sample comes from a video.
_VIDEO_PROBABILITY = 0.2
# The probability that a multi-frame sample is a synthetic pan, when `augment` is on.
_PAN_PROBABILITY = 0.5
_MAX_PAN_PIXELS_PER_FRAME = 2


class Dataset:
    def __init__(
        self,
        paths: Sequence[Path],
        recipe: Recipe,
        *,
        device: torch.device,
        on_note: Callable[[str], None],
        excluded_paths: Sequence[Path] = (),
    ) -> None:
        """`excluded_paths` are the run's own outputs, which may be in a footage directory."""
        self._augment = recipe.augment
        self._photos: list[Tensor] = []
        self._sequences: list[Tensor] = []
        self.loaded_files: set[Path] = set()
        files = [file for path in paths for file in list_dataset_files(path, excluded_paths)]
        # Shuffled, so that a dataset above the memory limit is sampled uniformly.
        random.Random(0).shuffle(files)
        loaded_bytes = 0
        for index, file in enumerate(files):
            if loaded_bytes > _MAX_MEMORY_BYTES:
                on_note(f"training on {index} of the {len(files)} footage files, which fill 2 GB")
                break
            try:
                for frames in _read_sequences(file, recipe.interval):
                    samples = self._photos if len(frames) == 1 else self._sequences
                    samples.append(frames.to(device))
                    loaded_bytes += frames.nbytes
                    self.loaded_files.update([file] if file.exists() else list_sequence_files(file))
            except InputError as error:
                on_note(f"skipped footage: {error}")
        if not loaded_bytes:
            raise TrainingError(
                "none of the footage can be read; pass videos or photos as `footage`"
            )

    def sample_sequence(self, length: int, size: int, rng: random.Random) -> Tensor:
        """Return a random crop of `length` frames, as (T, 3, size, size) in 0..1.

        It comes from a video or from a synthetic pan over a photo, since photos vary far more.
        """
        candidates = [sequence for sequence in self._sequences if len(sequence) >= length]
        video_probability = (
            _VIDEO_PROBABILITY if length == 1 else 1 - _PAN_PROBABILITY * self._augment
        )
        if candidates and (not self._photos or rng.random() < video_probability):
            sequence = rng.choice(candidates)
            start = rng.randint(0, len(sequence) - length)
            return self._sample_crop(sequence[start : start + length], size, rng)
        max_speed = _MAX_PAN_PIXELS_PER_FRAME
        padding = max_speed * (length - 1)
        photo = rng.choice(self._photos or self._sequences)[:1]
        photo = self._sample_crop(photo, size + 2 * padding, rng)
        dy, dx = (rng.randint(-max_speed, max_speed) for _ in range(2))
        origins = [(padding + dy * index, padding + dx * index) for index in range(length)]
        return torch.cat([photo[..., y : y + size, x : x + size] for y, x in origins])

    def _sample_crop(self, frames: Tensor, size: int, rng: random.Random) -> Tensor:
        height, width = frames.shape[2:]
        zoom = math.exp(rng.uniform(*map(math.log, _ZOOM_RANGE)))
        crop_size = min(round(size / zoom), height, width)
        top, left = rng.randint(0, height - crop_size), rng.randint(0, width - crop_size)
        crop = frames[..., top : top + crop_size, left : left + crop_size] / 255
        crop = F.interpolate(crop, (size, size), mode="bicubic", antialias=True)
        if rng.random() < 0.5:
            crop = crop.flip(3)
        if self._augment and rng.random() < 0.25:
            crop = crop * rng.uniform(0.3, 1)
        return crop.clamp(0, 1)


def _read_sequences(path: Path, interval: int) -> Iterator[Tensor]:
    """Yield a photo as (1, 3, H, W), or evenly spaced (T, 3, H, W) sequences from a video.

    The frames of a sequence are `interval` frames apart.
    """
    with open_source(path) as source:
        duration_seconds = source.info.duration_seconds
    start_times = np.linspace(0, duration_seconds or 0, _SEQUENCES_PER_VIDEO, endpoint=False)
    for start_seconds in sorted(set(start_times.round(1).tolist())):
        excerpt = Excerpt(start_seconds=start_seconds, max_side=_MAX_FRAME_SIZE)
        with open_source(path, excerpt) as source:
            frames = islice(read_frames(source), 0, (_SEQUENCE_LENGTH - 1) * interval + 1, interval)
            sequence = [convert_to_tensor(frame) for frame in frames]
            if not sequence and not start_seconds:
                raise create_no_frames_error(source)
        if len(sequence) > 1 or not start_seconds:
            yield torch.stack(sequence)
