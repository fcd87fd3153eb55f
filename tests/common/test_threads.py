import itertools
import threading
import time

import pytest

from steadybrush.common.threads import prefetch_items


def test_the_producer_runs_ahead_by_at_most_depth():
    produced = itertools.count()
    is_queue_full = threading.Event()

    def generate_numbers():
        for number in produced:
            if number == 4:
                is_queue_full.set()
            yield number

    initial_thread_count = threading.active_count()
    with prefetch_items(generate_numbers(), depth=3) as items:
        assert next(items) == 0
        assert is_queue_full.wait(timeout=30)
        time.sleep(0.05)
    assert next(produced) == 5
    assert threading.active_count() == initial_thread_count


def test_the_producers_error_reaches_the_consumer():
    with prefetch_items((1 // n for n in (1, 0)), depth=2) as items:
        assert next(items) == 1
        with pytest.raises(ZeroDivisionError):
            next(items)
