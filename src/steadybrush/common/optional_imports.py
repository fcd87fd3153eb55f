"""Import heavy or optional libraries with their telemetry disabled."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from steadybrush.common.errors import MissingExtraError

# Each library reads its variable at import time; its API switch would come too late.
_TELEMETRY_OFF = {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_EXTRAS_WITHOUT_3_15_BUILDS = ("gpu", "onnxruntime", "tensorrt", "virtual-camera")


@contextmanager
def guard_imports(extra: str | None, *, purpose: str) -> Iterator[None]:
    """Disable telemetry, and turn a failed import in the block into an error that names `extra`."""
    os.environ.update(_TELEMETRY_OFF)
    try:
        yield
    except ModuleNotFoundError as error:
        target = f".[{extra}]" if extra else "."
        remedy = f'run pip install "{target}" in the steadybrush directory'
        if sys.version_info >= (3, 15) and extra in _EXTRAS_WITHOUT_3_15_BUILDS:
            remedy += ", with Python 3.14 if pip finds no build for this version"
        raise MissingExtraError(
            f"{purpose} needs {error.name}, which is not installed; {remedy}"
        ) from error
