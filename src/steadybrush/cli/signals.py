"""Make every termination signal act as Ctrl-C, which removes temporary files and closes outputs."""

import math
import signal
import time

from steadybrush.common.signals import TERMINATION_SIGNALS

# A closing terminal and timeout(1) both signal twice, and a repeat would interrupt the cleanup.
_REPEAT_SECONDS = 5


def install_termination_handlers() -> None:
    """A signal that is ignored, as SIGHUP is under nohup, stays ignored."""
    last_time = -math.inf

    def raise_interrupt(*_: object) -> None:
        nonlocal last_time
        if time.monotonic() - last_time > _REPEAT_SECONDS:
            last_time = time.monotonic()
            raise KeyboardInterrupt

    for number in TERMINATION_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, raise_interrupt)
