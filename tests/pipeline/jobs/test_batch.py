import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from glob import glob
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support import media

from steadybrush import Look, stylize_many
from steadybrush.common.files import list_visible_files
from steadybrush.common.samples import DEMO_CLIP
from steadybrush.pipeline.backends.torch import TorchCuda
from steadybrush.pipeline.jobs.batch import job, settings, task


@pytest.fixture
def input_directory(tmp_path):
    directory = tmp_path / "in"
    (directory / "day 2").mkdir(parents=True)
    media.write_clip(directory / "a.mov", media.create_pan(3))
    media.write_clip(directory / "a.mp4", media.create_pan(5))
    Image.fromarray(media.create_scene(40, 30)).save(directory / "day 2" / "100%d.jpg")
    (directory / "notes.txt").write_text("not media")
    return directory


def list_names(directory):
    return [path.relative_to(directory).as_posix() for path in list_visible_files(directory)]


def test_a_directory_is_mirrored_and_no_two_inputs_share_an_output(
    cli, input_directory, identity_style, tmp_path
):
    exit_code, stdout, stderr = cli("stylize", "in", "-o", "out", "-s", identity_style, "--json")
    assert exit_code == 0
    assert list_names(tmp_path / "out") == ["a-mp4.mp4", "a.mp4", "day 2/100%d.jpg"]
    assert [item["frames"] for item in json.loads(stdout)["painted"]] == [3, 5, 1]
    assert "notes.txt is not a video or an image" in stderr
    assert "3 files stylized" in stderr


def test_a_bad_file_fails_the_status_but_not_the_rest(
    cli, input_directory, identity_style, tmp_path
):
    (input_directory / "0 broken.mp4").write_bytes(b"nonsense" * 99)
    exit_code, _, stderr = cli("stylize", "in", "gone.mp4", "-o", "out", "-s", identity_style)
    assert exit_code == 1
    assert "failed: in/0 broken.mp4" in stderr
    assert "failed: gone.mp4 does not exist" in stderr
    assert len(list_names(tmp_path / "out" / "in")) == 3


def test_a_second_run_does_only_what_has_changed(input_directory, identity_style, tmp_path):
    def list_stylized_names(**options):
        result = stylize_many(input_directory, tmp_path / "out", style=identity_style, **options)
        assert not result.failed
        return [item.input.name for item in result.painted]

    assert len(list_stylized_names()) == 3
    assert list_stylized_names() == []
    (tmp_path / "out" / "a.mp4").unlink()
    media.write_clip(input_directory / "a.mp4", media.create_pan(7))
    assert list_stylized_names() == ["a.mov", "a.mp4"]
    assert len(list_stylized_names(look=Look(strength=0.5), overwrite=True)) == 3
    assert len(list_names(tmp_path / "out")) == 3


@pytest.mark.parametrize("is_input_modified", [False, True])
def test_a_trial_run_does_not_replace_a_finished_output(
    cli, clip, identity_style, tmp_path, is_input_modified
):
    command = ["stylize", clip, "-o", "out/", "-s", identity_style]
    assert cli(*command)[0] == 0
    if is_input_modified:
        os.utime(clip)
    exit_code, _, stderr = cli(*command, "--end", 0.2)
    assert (exit_code, "other settings; pass --overwrite" in stderr) == (1, True)
    assert len(media.read_frames(tmp_path / "out" / clip.name)) == 12


def test_an_integer_option_equals_its_float(clip, identity_style, tmp_path):
    for strength in (1, 1.0):
        look = Look(strength=strength)
        assert stylize_many(clip, tmp_path / "out", style=identity_style, look=look).failed == []


def test_a_new_field_without_a_stored_name_is_an_error(clip, identity_style, monkeypatch):
    stored_names = {"keep_colors": "keep_colors", "brush_size": "brush_size"}
    monkeypatch.setitem(settings._STORED_NAMES, Look, ("Look", stored_names))
    (failure,) = stylize_many(clip, style=identity_style).failed
    assert "do not match the stored-name map: ['strength']" in failure.error


def test_a_concurrent_batch_is_refused_and_the_first_finishes(clip, identity_style, tmp_path):
    run_batch = partial(stylize_many, clip, tmp_path / "out", style=identity_style)
    second_results = []
    first = run_batch(on_progress=lambda *_: second_results or second_results.append(run_batch()))
    assert "another run is writing" in second_results[0].failed[0].error
    assert len(media.read_frames(first.painted[0].output)) == 12


def test_an_output_edited_during_a_rerun_is_kept(clip, identity_style, tmp_path):
    run_batch = partial(stylize_many, clip, tmp_path / "out", style=identity_style)
    output = run_batch().painted[0].output
    os.utime(clip)
    result = run_batch(on_progress=lambda done, _: done < 0.5 and output.write_bytes(b"edited"))
    assert (len(result.failed), output.read_bytes()) == (1, b"edited")


def test_an_edited_or_foreign_output_is_not_replaced(input_directory, identity_style, tmp_path):
    stylize_many(input_directory, tmp_path / "out", style=identity_style)
    (tmp_path / "out" / "a.mp4").write_bytes(b"edited")
    result = stylize_many(input_directory, tmp_path / "out", style=identity_style)
    assert ["already exists; pass `overwrite=True`" in item.error for item in result.failed] == [
        True
    ]
    assert (tmp_path / "out" / "a.mp4").read_bytes() == b"edited"


def test_another_input_of_the_same_name_does_not_take_an_earlier_output(
    input_directory, identity_style, tmp_path
):
    for name in ("a.mp4", "a.mov", "a.mp4"):
        stylize_many([input_directory / name], tmp_path / "out", style=identity_style)
    counts = {
        name: len(media.read_frames(tmp_path / "out" / name))
        for name in list_names(tmp_path / "out")
    }
    assert counts == {"a.mp4": 5, "a-mov.mp4": 3}


@pytest.mark.parametrize("output", [[], ["-o", "in"], ["-o", "in/stylized"]])
def test_outputs_among_the_inputs_are_not_stylized_again(
    cli, input_directory, identity_style, output
):
    before = {path: path.read_bytes() for path in list_visible_files(input_directory)}
    for expected in ("2 files stylized", "0 files stylized"):
        exit_code, _, stderr = cli("stylize", "in/**/a*", "-s", identity_style, *output)
        assert (exit_code, expected in stderr) == (0, True)
    assert all(path.read_bytes() == content for path, content in before.items())


def test_several_inputs_need_a_directory(cli, input_directory):
    exit_code, _, stderr = cli("stylize", "in", "-o", "out.mp4")
    assert (exit_code, "need a directory" in stderr) == (1, True)


def test_each_gpu_gets_a_worker(input_directory, identity_style, tmp_path, monkeypatch):
    """Tests only the assignment: inference still runs on the CPU."""
    device_indices, stylizer_class = set(), task.Stylizer

    def create_stylizer(*arguments, card, **options):
        device_indices.add(card)
        time.sleep(0.3)
        return stylizer_class(*arguments, **options)

    monkeypatch.setattr(job, "count_gpus", lambda: 2)
    monkeypatch.setattr(job, "StyleLoader", lambda *_: SimpleNamespace(backend=TorchCuda))
    monkeypatch.setattr(task, "Stylizer", create_stylizer)
    assert len(stylize_many(input_directory, tmp_path / "out", style=identity_style).painted) == 3
    assert device_indices == {0, 1}


def test_a_cluster_finishes_a_file_whose_worker_was_killed(
    input_directory, identity_style, tmp_path
):
    from distributed import Client, LocalCluster

    (input_directory / "long.mp4").write_bytes(DEMO_CLIP.read_bytes())
    (input_directory / "broken.mp4").write_bytes(DEMO_CLIP.read_bytes()[:200_000])
    output = tmp_path / "out"
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            processes=True,
            local_directory=tmp_path / "dask",
        ) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor() as pool,
    ):
        workers = client.run(os.getpid)
        batch = pool.submit(
            stylize_many,
            input_directory,
            output,
            style=identity_style,
            scheduler=cluster.scheduler_address,
        )
        # Path.glob raises if a staging directory is removed while it is being listed.
        while not batch.done() and not glob(".steadybrush/*/.*/long.mp4", root_dir=output):
            time.sleep(0.01)
        assert not (output / "long.mp4").exists()
        for process in workers.values():
            os.kill(process, signal.SIGKILL)
        result = batch.result()
    assert [item.input.name for item in result.failed] == ["broken.mp4"]
    assert len(result.painted) == 4
    assert len(media.read_frame_times(output / "long.mp4")) == len(
        media.read_frame_times(DEMO_CLIP)
    )
    assert not list(output.rglob("*.partial"))


def test_progress_over_concurrent_stills_is_monotonic(identity_style, tmp_path):
    for index in range(12):
        Image.fromarray(media.create_scene(40, 30, seed=index)).save(tmp_path / f"{index}.png")
    updates = []
    result = stylize_many(
        tmp_path,
        tmp_path / "out",
        style=identity_style,
        on_progress=lambda *progress: updates.append(progress),
    )
    assert updates == sorted(updates)
    assert updates[-1] == (12, 12)
    for item in result.painted:
        assert (
            media.compute_difference(Image.open(item.output), np.array(Image.open(item.input))) == 0
        )


def test_symlinked_record_does_not_redirect_the_write(clip, identity_style, tmp_path):
    stylize_many([clip], tmp_path / "out", style=identity_style)
    (record_path,) = (tmp_path / "out").glob(".steadybrush/*.json")
    (tmp_path / "unrelated.txt").write_text("unrelated")
    record_path.unlink()
    record_path.symlink_to(tmp_path / "unrelated.txt")
    assert stylize_many([clip], tmp_path / "out", style=identity_style, overwrite=True).painted
    assert (tmp_path / "unrelated.txt").read_text() == "unrelated"
