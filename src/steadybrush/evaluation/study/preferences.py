"""The paper's preference table."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

from steadybrush.evaluation.study.votes import Vote

type _RowKey = tuple[str, str, str, str | None]

_Z_SCORE = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Preference:
    """The fraction of votes for `first` over `second`, with two 95% Wilson intervals."""

    task: str
    first: str
    second: str
    style: str | None
    """None for the row that aggregates all styles."""
    votes: int
    share: float
    low: float
    high: float
    """`low` to `high` assumes that all votes are independent."""
    voters: int
    voter_low: float
    voter_high: float
    """`voter_low` to `voter_high` assumes only that voters are independent."""


def compute_preferences(votes: Iterable[Vote]) -> list[Preference]:
    votes_by_row: dict[_RowKey, list[Vote]] = defaultdict(list)
    for vote in votes:
        first, second = sorted((vote.left, vote.right))
        for style in (vote.style, None):
            votes_by_row[vote.task, first, second, style].append(vote)
    keys = sorted(
        votes_by_row, key=lambda key: (key[0] != "stability", *key[1:3], key[3] is None, key[3])
    )
    return [_compute_preference(key, votes_by_row[key]) for key in keys]


def _compute_preference(key: _RowKey, votes: list[Vote]) -> Preference:
    fraction = sum(vote.chosen == key[1] for vote in votes) / len(votes)
    counts_by_voter = Counter(vote.voter for vote in votes)
    # Kish's effective sample size, for the worst case: each voter's votes are fully correlated.
    effective_size = len(votes) ** 2 / sum(count**2 for count in counts_by_voter.values())
    return Preference(
        *key,
        len(votes),
        fraction,
        *_compute_wilson_interval(fraction, len(votes)),
        len(counts_by_voter),
        *_compute_wilson_interval(fraction, effective_size),
    )


def _compute_wilson_interval(fraction: float, sample_size: float) -> tuple[float, float]:
    denominator = sample_size + _Z_SCORE**2
    center = (fraction * sample_size + _Z_SCORE**2 / 2) / denominator
    variance = sample_size * fraction * (1 - fraction) + _Z_SCORE**2 / 4
    half_width = _Z_SCORE * math.sqrt(variance) / denominator
    return max(0, center - half_width), min(1, center + half_width)
