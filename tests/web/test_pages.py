"""The live page, in headless Chromium."""

import queue
import shutil
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from support import media
from support.servers import run_in_background, serve_mjpeg_camera, wait_until

from steadybrush import live
from steadybrush.cli.console import announce_page
from steadybrush.common.errors import OutputError
from steadybrush.web.server import serve_page


def measure_red_levels(page):
    """Return the mean red of the canvas's left and right parts."""
    return page.evaluate("""() => [0, 56].map((left) => {
        const context = document.querySelector("canvas").getContext("2d");
        const { data } = context.getImageData(left, 0, 40, 64);
        return data.filter((_, index) => index % 4 === 0).reduce((a, b) => a + b) / (40 * 64);
    })""")


def test_controls_work(page, identity_style, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    markup_name = "<img src=x onerror=alert(1)>"
    style = shutil.copy(identity_style, tmp_path / f"{markup_name}.onnx")
    red = np.full((64, 96, 3), (250, 20, 20), np.uint8)
    with serve_mjpeg_camera(red) as camera, run_in_background(live, camera.url, style=style) as run:
        page.goto(run.address)
        expect(page.locator("#styles [aria-pressed=true]")).to_have_text(markup_name)
        expect(page.locator("#statistics")).to_contain_text("fps")
        expect(page.locator("[value=starry-night] img")).not_to_have_js_property("naturalWidth", 0)
        wait_until(lambda: min(measure_red_levels(page)) > 240)

        page.click("#styles [value=starry-night]")
        wait_until(lambda: max(measure_red_levels(page)) < 200)
        page.fill("#compare", "0.5")
        wait_until(lambda: (levels := measure_red_levels(page))[0] > 240 > 200 > levels[1])
        page.fill("#strength", "0")
        wait_until(lambda: min(measure_red_levels(page)) > 240)
        page.fill("#brush_size", "2")
        page.check("#keep_colors")
        wait_until(lambda: run.fetch_state()["keep_colors"])
        assert run.fetch_state()["brush_size"] == 2

        with page.expect_download() as download:
            page.click("#snapshot")
        assert media.compute_difference(Image.open(download.value.path()), red) < 3
        page.click("#record")
        wait_until(lambda: list(tmp_path.glob("*.mp4")))
        page.click("#record >> text=Stop")
        expect(page.locator("#notice")).to_contain_text("Saved steadybrush-")
        assert media.read_frames(next(tmp_path.glob("*.mp4")))

        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.goto(page.locator("#bare").evaluate("link => link.href"))
        wait_until(lambda: min(measure_red_levels(page)) > 240)
        expected_box = {"x": 0, "y": 0, "width": 375, "height": 700}
        assert page.locator("canvas").bounding_box() == expected_box


def test_recording_that_cannot_start_is_explained(page, clip, identity_style, monkeypatch):
    def refuse_lock(_):
        raise OutputError("cannot write here")

    monkeypatch.setattr("steadybrush.pipeline.sinks.recorder.lock_output", refuse_lock)
    with run_in_background(live, clip, style=identity_style, loop=True) as run:
        page.goto(run.address)
        page.click("#record")
        expect(page.locator("#notice")).to_contain_text("cannot write here")


def test_another_site_can_neither_read_nor_control(page, clip, identity_style):
    with (
        run_in_background(live, clip, style=identity_style, loop=True) as run,
        serve_page([], page="live.html", host="127.0.0.1", port=0, token=None) as other_address,
    ):
        page.route(other_address, lambda route: route.fulfill(body="<p>", content_type="text/html"))
        page.goto(other_address)
        script = """async ([stateUrl, frameUrl]) => {
            const request = { method: "POST", mode: "no-cors", body: '{"strength": 0}' };
            await fetch(stateUrl, request).catch(() => {});
            const image = Object.assign(new Image(), { src: frameUrl });
            return image.decode().then(() => "decoded", () => "refused");
        }"""
        assert page.evaluate(script, [run.get_url("state"), run.get_url("frame")]) == "refused"
        assert run.fetch_state()["strength"] == 1


def test_token_admits_the_whole_page_and_sets_no_cookie(page, clip, identity_style):
    with run_in_background(live, clip, style=identity_style, loop=True, token="a b&c" * 4) as run:
        assert page.goto(run.address.partition("?")[0]).status == 403
        page.goto(run.address)
        expect(page.locator("canvas[data-frame]")).to_be_visible()
        assert page.context.cookies() == []


def test_browser_is_launched_without_the_token(page, clip, identity_style, monkeypatch):
    launched_urls = queue.SimpleQueue()
    monkeypatch.setattr("webbrowser.open", launched_urls.put)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("DISPLAY", "mock")
    with run_in_background(live, clip, style=identity_style, loop=True) as run:
        announce_page(run.address, open_browser=True)
        url = launched_urls.get(timeout=60)
        assert urlsplit(run.address).query.removeprefix("token=") not in url
        assert page.goto(f"{url}x").status == 403
        page.goto(url)
        expect(page.locator("canvas[data-frame]")).to_be_visible()
        assert page.url == run.address
