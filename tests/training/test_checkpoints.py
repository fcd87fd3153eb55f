import shutil
import zipfile
from dataclasses import asdict

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import media
from support.limits import limit_file_size

from steadybrush import Recipe, SteadybrushError, load_style
from steadybrush.training.stored_names import RECIPE_STORED_NAMES


def raise_interrupt(_):
    raise KeyboardInterrupt


@pytest.fixture
def checkpoint_path(run_training, tmp_path):
    """The checkpoint of a run that was interrupted after the first of three steps."""
    with pytest.raises(KeyboardInterrupt):
        run_training("mine.onnx", on_step=raise_interrupt)
    return tmp_path / "mine.checkpoint"


@pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU is deterministic")
def test_resumed_run_equals_uninterrupted_run(run_training, checkpoint_path):
    with pytest.raises(SteadybrushError, match="different `seed`;"):
        run_training("mine.onnx", {"seed": 1})
    step_counts = []
    resumed = run_training("mine.onnx", on_step=lambda step: step_counts.append(step.count))
    assert step_counts == [2, 3]
    assert resumed.output.read_bytes() == run_training("uninterrupted.onnx").output.read_bytes()


def test_paper_preset_resumes_a_released_checkpoint_with_its_layer_weights(run_training, tmp_path):
    fields = asdict(Recipe.paper(steps=3, batch=1, window=48, painting_side=192))
    released_fields = fields | {"style_layer_weights": (1.0, 1.0, 1.0, 1.0)}
    with pytest.raises(KeyboardInterrupt):
        run_training("mine.onnx", released_fields, on_step=raise_interrupt)
    with pytest.raises(SteadybrushError, match="different `style_layer_weights`;"):
        run_training("mine.onnx", fields)

    # steadybrush 0.1.0 does not write this key.
    state = torch.load(tmp_path / "mine.checkpoint")
    del state["input_digests"]
    torch.save(state, tmp_path / "mine.checkpoint")
    step_counts = []
    result = run_training("mine.onnx", fields, on_step=lambda step: step_counts.append(step.count))
    assert step_counts == [2, 3]
    assert load_style(result.output).recipe["style_layer_weights"] == [1, 1, 1, 1]


def test_damaged_checkpoint_is_named(run_training, tmp_path):
    (tmp_path / "mine.checkpoint").write_bytes(b"nonsense")
    with pytest.raises(SteadybrushError, match=r"mine\.checkpoint is damaged"):
        run_training("mine.onnx")


def test_checkpoint_with_a_renamed_weight_is_refused(run_training, checkpoint_path):
    state = torch.load(checkpoint_path)
    state["network"]["coarse_head.bias"] = state["network"].pop("sketch_head.bias")
    torch.save(state, checkpoint_path)
    with pytest.raises(SteadybrushError, match=r"mine\.checkpoint is damaged"):
        run_training("mine.onnx")


def test_checkpoint_has_exactly_the_stored_names(run_training, checkpoint_path):
    state = torch.load(checkpoint_path)
    assert state.keys() == {
        "format_version",
        "settings",
        "input_digests",
        "network",
        "optimisers",
        "stage_steps",
        "seconds",
    }
    assert state["settings"].keys() == {*RECIPE_STORED_NAMES.values(), "painting", "start_from"}
    del state["settings"]["colour_weight"]
    torch.save(state, checkpoint_path)
    with pytest.raises(SteadybrushError, match=r"mine\.checkpoint is damaged"):
        run_training("mine.onnx")


def test_flipped_bit_is_detected(run_training, checkpoint_path):
    content = checkpoint_path.read_bytes()
    with zipfile.ZipFile(checkpoint_path) as archive:
        member = max(archive.infolist(), key=lambda member: member.file_size)
    data_offset = member.header_offset + member.file_size // 2
    # In the central directory, the external attributes are 8 bytes before the name.
    attributes_offset = content.rindex(member.filename.encode() + b"PK") - 8
    for offset in (data_offset, attributes_offset):
        damaged = bytearray(content)
        damaged[offset] ^= 0x10
        checkpoint_path.write_bytes(damaged)
        with pytest.raises(SteadybrushError, match=r"mine\.checkpoint is damaged"):
            run_training("mine.onnx")


def test_changed_input_of_the_same_name_is_refused(run_training, clip, vgg, tmp_path):
    vgg_path = shutil.copy(vgg, tmp_path / "vgg.safetensors")
    style_path = shutil.copy(load_style("udnie").path, tmp_path / "initial.onnx")
    options = {"vgg": vgg_path, "start_from": style_path, "on_step": raise_interrupt}
    with pytest.raises(KeyboardInterrupt):
        run_training("mine.onnx", **options)
    content = (tmp_path / "mine.checkpoint").read_bytes()

    media.write_clip(clip, media.create_pan(12, seed=1))
    with pytest.raises(SteadybrushError, match="different `footage`;"):
        run_training("mine.onnx", **options)
    save_file({name: tensor / 2 for name, tensor in load_file(vgg).items()}, vgg_path)
    shutil.copy(load_style("scream").path, style_path)
    with pytest.raises(SteadybrushError, match="`vgg` file, `start_from` or `first_stage` file;"):
        run_training("mine.onnx", **options)
    assert (tmp_path / "mine.checkpoint").read_bytes() == content


def test_moved_footage_resumes_beside_the_runs_own_files(run_training, clip, tmp_path):
    directory = tmp_path / "work"
    with pytest.raises(KeyboardInterrupt):
        run_training("work/mine.onnx", on_step=raise_interrupt)
    clip.rename(directory / "renamed.mp4")
    notes = []
    with pytest.raises(KeyboardInterrupt):
        run_training(
            "work/mine.onnx", footage=[directory], on_step=raise_interrupt, on_note=notes.append
        )
    assert notes == [f"resuming from step 1 of {directory / 'mine.checkpoint'}"]


def test_checkpoint_without_digests_resumes_with_a_note(run_training, checkpoint_path):
    state, notes = torch.load(checkpoint_path), []
    del state["input_digests"]
    torch.save(state, checkpoint_path)
    with pytest.raises(KeyboardInterrupt):
        run_training("mine.onnx", on_step=raise_interrupt, on_note=notes.append)
    assert "has no record of its `footage`" in notes[0]
    assert notes[1].startswith("resuming from step 1")


def test_failed_write_keeps_the_previous_checkpoint(run_training, checkpoint_path):
    content = checkpoint_path.read_bytes()
    with limit_file_size(len(content) // 2), pytest.raises(SteadybrushError, match="cannot write"):
        run_training("mine.onnx")
    assert checkpoint_path.read_bytes() == content
