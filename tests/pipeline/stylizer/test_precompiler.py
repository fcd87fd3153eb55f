import sys

import psutil
import pytest
from support.servers import run_in_background, wait_until

from steadybrush import list_styles, live
from steadybrush.pipeline.media.frame import PixelFormat
from steadybrush.pipeline.stylizer.precompiler import Precompiler


def test_open_page_precompiles_the_other_styles(clip, tmp_path, monkeypatch):
    monkeypatch.setenv("STEADYBRUSH_CACHE", str(tmp_path))
    # At idle priority, it would wait for the other tests to end.
    for name in ("os.setpriority", "os.sched_setscheduler"):
        monkeypatch.setattr(name, lambda *_: None, raising=False)
    with run_in_background(live, clip, loop=True) as run:
        wait_until(lambda: run.fetch_state() and len(list(tmp_path.glob("*.compiled"))) > 1)
        monkeypatch.setattr("openvino.Core.compile_model", lambda *_: 1 / 0)
        run.fetch_state(style=(first_name := list_styles()[0].name))
        wait_until(lambda: not run.fetch_state()["changing"])
    assert (run.result.style, run.result.backend) == (first_name, "openvino")
    children = psutil.Process().children()
    assert not any("precompiler" in " ".join(child.cmdline()) for child in children)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal to pause a process")
def test_precompiler_pauses_during_inference():
    precompiler = Precompiler()
    precompiler.start((64, 48), "auto", PixelFormat.NV12)
    try:
        process = psutil.Process(precompiler._process.pid)
        with precompiler.pause():
            wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
        wait_until(lambda: process.status() != psutil.STATUS_STOPPED)
    finally:
        precompiler.stop()
