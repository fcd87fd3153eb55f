"""Save and load checkpoints. A checkpoint holds only tensors and primitive values."""

import io
import pickle
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from steadybrush.common.errors import StyleError, TrainingError, format_error
from steadybrush.common.files import write_atomically
from steadybrush.common.notes import NoteCallback
from steadybrush.common.stored_names import invert_names, rename_keys
from steadybrush.training.recipe import Recipe
from steadybrush.training.stored_names import RECIPE_STORED_NAMES
from steadybrush.training.trainer import Trainer

FORMAT_VERSION = 1
_DOS_DIRECTORY_FLAG = 0x10
_DAMAGED_FILE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    pickle.UnpicklingError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
    AttributeError,
    StyleError,
)
# `style_layer_weights` of the paper preset in steadybrush 0.1.0.
_LEGACY_PAPER_LAYER_WEIGHTS = (1.0, 1.0, 1.0, 1.0)
# Key in `Trainer.state_dict()`: stored name.
_STATE_STORED_NAMES = {
    "network": "network",
    "optimizers": "optimisers",
    "stage_steps": "stage_steps",
    "seconds": "seconds",
}
# Stored name of a setting: how an error message refers to it.
_SETTING_LABELS = {
    **{stored_name: f"`{name}`" for name, stored_name in RECIPE_STORED_NAMES.items()},
    "painting": "painting",
    "start_from": "`start_from`",
}

_DIGEST_LABELS = {
    "footage": "`footage`",
    "vgg": "`vgg` file",
    "start_from": "`start_from` or `first_stage` file",
}


def save_checkpoint(
    path: Path, trainer: Trainer, settings: dict[str, Any], input_digests: dict[str, str | None]
) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "input_digests": input_digests,
    }
    # Serialized in memory, because torch reports a failed write as a RuntimeError with no errno.
    buffer = io.BytesIO()
    torch.save(header | rename_keys(trainer.state_dict(), _STATE_STORED_NAMES), buffer)
    with write_atomically(path, overwrite=True) as temporary_path:
        temporary_path.write_bytes(buffer.getvalue())


def load_checkpoint(
    path: Path,
    trainer: Trainer,
    settings: dict[str, Any],
    input_digests: dict[str, str | None],
    *,
    on_note: NoteCallback,
) -> None:
    """Restore `trainer` from `path`, which must be from a run with the same settings and inputs."""
    try:
        buffer = io.BytesIO(path.read_bytes())
    except OSError as error:
        raise TrainingError(f"cannot read {path}: {format_error(error)}") from error
    try:
        state = _deserialize_state(buffer)
        if state.pop("format_version") > FORMAT_VERSION:
            raise TrainingError(f"{path} is from a newer steadybrush; upgrade to resume it")
        changed = _list_changes(state.pop("settings"), settings, _SETTING_LABELS)
        # The key is optional in format 1: steadybrush 0.1.0 does not write it.
        if (stored_digests := state.pop("input_digests", None)) is not None:
            changed += _list_changes(stored_digests, input_digests, _DIGEST_LABELS)
        if changed:
            raise TrainingError(
                f"{path} is from a run with a different {', '.join(changed)}; "
                "repeat that run's options to resume it, or delete the file to start again"
            )
        trainer.load_state_dict(rename_keys(state, invert_names(_STATE_STORED_NAMES)))
    except _DAMAGED_FILE_ERRORS as error:
        raise TrainingError(f"{path} is damaged; delete it to start again") from error
    if stored_digests is None:
        on_note(f"{path} has no record of its `footage` and `vgg`, so they are not checked")


def restore_legacy_preset(path: Path, recipe: Recipe, *, on_note: NoteCallback) -> Recipe:
    """Return `recipe`, with the paper preset of steadybrush 0.1.0 if that version wrote `path`.

    The command that wrote the checkpoint then still resumes it, with the same loss.
    """
    if recipe.style_layer_weights != Recipe.paper().style_layer_weights:
        return recipe
    try:
        state = _deserialize_state(io.BytesIO(path.read_bytes()))
        stored_weights = state["settings"][RECIPE_STORED_NAMES["style_layer_weights"]]
    except _DAMAGED_FILE_ERRORS:
        # `load_checkpoint` reports the error.
        return recipe
    if "input_digests" in state or stored_weights != _LEGACY_PAPER_LAYER_WEIGHTS:
        return recipe
    on_note(f"{path} is from steadybrush 0.1.0, so it keeps `style_layer_weights={stored_weights}`")
    return replace(recipe, style_layer_weights=stored_weights)


def _deserialize_state(buffer: io.BytesIO) -> dict[str, Any]:
    """A checkpoint is a ZIP archive, whose CRCs torch.load does not verify."""
    with zipfile.ZipFile(buffer) as archive:
        if name := archive.testzip():
            raise zipfile.BadZipFile(f"CRC mismatch in {name}")
        # torch.load returns uninitialized memory for a member with this attribute.
        if any(member.external_attr & _DOS_DIRECTORY_FLAG for member in archive.infolist()):
            raise zipfile.BadZipFile("a member is marked as a directory")
    buffer.seek(0)
    state: dict[str, Any] = torch.load(buffer, map_location="cpu", weights_only=True)
    return state


def _list_changes(
    stored: dict[str, Any], current: dict[str, Any], labels: dict[str, str]
) -> list[str]:
    """Return the labels of the values that differ. Raises KeyError if the keys do."""
    stored, current = rename_keys(stored, labels), rename_keys(current, labels)
    return [label for label in current if stored[label] != current[label]]
