"""Headless Chromium fixtures. A conftest.py imports `browser` and `page` to use them."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM_PATH = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM_PATH:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        # Only loopback resolves, so the browser's background services cannot reach any host.
        rule = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=CHROMIUM_PATH, args=[rule, "--no-proxy-server"]
        )


@contextmanager
def open_page(browser, **context_options):
    """Yield a page in a new browser context. An uncaught JavaScript error fails the test."""
    errors = []
    with browser.new_page(**context_options) as page:
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


@pytest.fixture
def page(browser):
    with open_page(browser) as page:
        yield page
