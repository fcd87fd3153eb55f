"""Run the stages of a job concurrently."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def prefetch_items[Item](items: Iterable[Item], *, depth: int) -> Iterator[Iterator[Item]]:
    """Produce `items` in a thread, at most `depth` items ahead of the consumer.

    The producer's exception is raised in the consumer, and the thread is joined on exit.
    """
    ready: queue.Queue[Item] = queue.Queue(depth)
    failure: BaseException | None = None

    def produce_items() -> None:
        nonlocal failure
        try:
            with suppress(queue.ShutDown):
                for item in items:
                    ready.put(item)
        except BaseException as error:
            failure = error
        ready.shutdown()

    def consume_items() -> Iterator[Item]:
        with suppress(queue.ShutDown):
            while True:
                yield ready.get()
        if failure:
            raise failure

    thread = threading.Thread(target=produce_items, name="steadybrush-stage")
    thread.start()
    try:
        yield consume_items()
    finally:
        ready.shutdown(immediate=True)
        thread.join()
