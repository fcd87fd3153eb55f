"""The command line: options in, one library call, result out."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from steadybrush.cli import evaluate, export, live, stylize, train
from steadybrush.cli.console import print_message
from steadybrush.cli.signals import install_termination_handlers
from steadybrush.common.errors import SteadybrushError
from steadybrush.common.urls import redact_urls


class _RedactingGroup(TyperGroup):
    """Typer's usage errors quote the arguments, which may be URLs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _redact_usage_error():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _redact_usage_error():
            return super().invoke(ctx)


@contextmanager
def _redact_usage_error() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        error.message = redact_urls(error.message)
        raise


app = typer.Typer(
    cls=_RedactingGroup,
    help="Video in, moving painting out.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    stylize.demo,
    stylize.stylize,
    live.live,
    stylize.styles,
    train.train,
    export.export,
    export.doctor,
    evaluate.evaluate,
    evaluate.study,
):
    app.command()(command)


def main() -> None:
    # The libraries' objects live until exit. Garbage collection over them, during import and
    # again at exit, takes a tenth of a short command's time.
    gc.set_threshold(20_000)
    # Triton, which torch may import, would report its frozen objects as leaks.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    # OpenVINO imports its model converter if it can, which takes longer than the runtime itself.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    # When it is loaded, PyAV's GnuTLS reads a configuration under /tmp, which any user can create.
    os.environ.setdefault("GNUTLS_SYSTEM_PRIORITY_FILE", "/etc/gnutls/config")
    install_termination_handlers()
    try:
        # Jobs expand globs themselves, to keep the directory structure below the pattern's root.
        app(prog_name="steadybrush", windows_expand_args=False)
    except SteadybrushError as error:
        print_message(f"error: {error}")
        sys.exit(1)
