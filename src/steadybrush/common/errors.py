"""The errors that steadybrush raises deliberately.

Each message is one line: the cause, then the remedy. It names a parameter in backticks, as
`strength` or `overwrite=True`, which the CLI translates to the corresponding flag.
"""

from steadybrush.common.urls import redact_urls


class SteadybrushError(Exception):
    """Base class of every error that bad input or a missing dependency can cause."""

    def __init__(self, message: str) -> None:
        super().__init__(redact_urls(message))


class OptionError(SteadybrushError, ValueError):
    """A parameter has an invalid value."""


class InputError(SteadybrushError):
    """A video or image cannot be read."""


class OutputError(SteadybrushError):
    """An output cannot be written, or writing it would destroy a file."""


class PublishError(OutputError):
    """A complete output cannot take its name. The message says where it was kept."""


class StyleError(SteadybrushError):
    """A style is unknown, corrupt or of a newer format version."""


class DeviceError(SteadybrushError):
    """A camera, microphone, stream or network port cannot be used."""


class BackendError(SteadybrushError):
    """An inference runtime cannot run on this machine."""


class MissingExtraError(SteadybrushError, ImportError):
    """A job needs packages from an extra that is not installed."""


class TrainingError(SteadybrushError):
    """Training cannot start, or has failed."""


def format_error(error: BaseException) -> str:
    """Return the message of `error` on one line, without its errno."""
    return " ".join(str(getattr(error, "strerror", None) or error).split())
