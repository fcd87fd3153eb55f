"""Translate the parameter names in library messages to command-line flags."""

import re
from functools import cache

import typer

_PARAMETER = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")
# Parameters whose flag is not their own name with hyphens.
_RENAMED_PARAMETERS = {
    "start_seconds": "start",
    "end_seconds": "end",
    "duration_seconds": "duration",
    "frame_rate": "fps",
    "max_side": "max_size",
    "max_frames": "frames",
    "painting_side": "painting_size",
}


def translate_parameters(message: str) -> str:
    """Rewrite `precision='fp32'` as --precision fp32. A parameter with no flag is unchanged."""

    def format_flag(match: re.Match[str]) -> str:
        name, value = match.groups()
        flag = "--" + _RENAMED_PARAMETERS.get(name, name).replace("_", "-")
        if flag not in _list_flags():
            return match[0]
        if value in (None, "True"):
            return flag
        # A size is a tuple in Python and WIDTHxHEIGHT on the command line.
        return f"{flag} {value.strip("'()").replace(', ', 'x')}"

    return _PARAMETER.sub(format_flag, message)


@cache
def _list_flags() -> set[str]:
    from steadybrush.cli import app

    commands = typer.main.get_group(app).commands.values()
    return {flag for command in commands for option in command.params for flag in option.opts}
