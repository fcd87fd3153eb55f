"""Signals, a closed terminal, and the process's environment."""

import fcntl
import os
import pty
import signal
import subprocess
import sys
import termios

import pytest
from support import media
from support.servers import wait_until

from steadybrush.cli.signals import install_termination_handlers

COMMAND = [sys.executable, "-m", "steadybrush"]


@pytest.fixture
def restore_handlers():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.usefixtures("restore_handlers")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_signal_interrupts_once(number):
    signal.signal(number, signal.SIG_DFL)
    install_termination_handlers()
    interrupt_count = 0
    for _ in range(2):
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt:
            interrupt_count += 1
    assert interrupt_count == 1


@pytest.mark.usefixtures("restore_handlers")
def test_ignored_hangup_stays_ignored():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    install_termination_handlers()
    assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


def run_until_terminal_closes(arguments, *, is_ready):
    """Return the exit code of a command whose controlling terminal closes once `is_ready()`."""

    def attach_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        fcntl.ioctl(2, termios.TIOCSCTTY, 0)

    primary, secondary = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, *arguments], stderr=secondary, start_new_session=True, preexec_fn=attach_terminal
    ) as process:
        os.close(secondary)
        try:
            wait_until(is_ready)
        finally:
            os.close(primary)
    return process.returncode


def test_closed_terminal_finishes_a_recording(clip, identity_style, tmp_path):
    path = tmp_path / "out.mp4"
    exit_code = run_until_terminal_closes(
        ["live", clip, "-s", identity_style, "--loop", "--no-preview", "--record", path],
        is_ready=lambda: path.exists() and path.stat().st_size > 6000,
    )
    assert exit_code == 0
    assert len(media.read_frames(path)) > 5


def test_closed_terminal_leaves_no_temporary_file(tmp_path):
    clip = media.write_clip(tmp_path / "clip.mp4", media.create_pan(2, 320, 240) * 200)
    exit_code = run_until_terminal_closes(
        ["stylize", clip, "-s", "starry-night-rnn"], is_ready=lambda: list(tmp_path.glob(".*"))
    )
    assert exit_code == 130
    assert list(tmp_path.iterdir()) == [clip]


def test_globs_are_not_expanded_on_windows(cli, monkeypatch):
    def record_options(_, **options):
        sys.exit(options["windows_expand_args"] is not False)

    monkeypatch.setattr("typer.core._main", record_options)
    assert cli("stylize", "*.mp4")[0] == 0


def test_gnutls_configuration_is_set_before_ffmpeg_loads():
    script = """
import os, sys
import steadybrush.cli
os.environ.pop("GNUTLS_SYSTEM_PRIORITY_FILE", None)
def report(**_):
    print(os.environ["GNUTLS_SYSTEM_PRIORITY_FILE"], "av" in sys.modules)
steadybrush.cli.app = report
steadybrush.cli.main()
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "/etc/gnutls/config False\n"
