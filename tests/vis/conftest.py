import contextlib
import os
import shutil

import pytest
from page_tools import new_tab

FLAGS = "background-networking", "component-update", "sync", "quic"


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("viser")
    playwright = pytest.importorskip("playwright.sync_api", reason="the playwright package is not installed")
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium is on PATH, and CHROMIUM names none")
    flags = [
        *(f"--disable-{flag}" for flag in FLAGS),
        "--enable-unsafe-swiftshader",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with playwright.sync_playwright() as driver:
        with contextlib.closing(driver.chromium.launch(executable_path=found, args=flags)) as opened:
            yield opened


@pytest.fixture
def tab(browser):
    with new_tab(browser) as page:
        yield page
