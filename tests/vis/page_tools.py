"""Driving the viewer's page in headless Chromium, on 127.0.0.1."""

import contextlib
import os
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import genesis_sensors as gs
from genesis_sensors.recorders import player, read_replay

PATIENCE = 30_000  # ms

# What each chart says, as a user would read it off the page.
READ_CHARTS = """() => [...document.querySelectorAll(".gs-chart")].map((chart) => {
  const all = (selector) => [...chart.querySelectorAll(selector)], box = chart.getBoundingClientRect();
  const fits = ({ left, right }) => left >= box.left && right <= box.right;
  return {
    title: all("h4")[0].innerText,
    when: all(".gs-when")[0].innerText,
    text: chart.innerText,
    y: all(".gs-y span").map((tick) => tick.innerText),
    x: all(".gs-x span").map((tick) => +tick.innerText),
    values: Object.fromEntries(all("li").map((line) => [line.children[1].innerText, +line.children[2].innerText])),
    lines: all(".gs-lines path").map((line) => line.getAttribute("d").match(/\\d+/g).slice(0, -1).map(Number)),
    scale: all(".gs-scale data").map((end) => +end.innerText),
    picture: all("img")[0]?.src,
    is_whole: all("span, data").every((part) => fits(part.getBoundingClientRect())),
  };
})"""


def viewing(**options):
    return {"show_viewer": True, "viewer_options": gs.options.ViewerOptions(**{"port": 0, **options})}


@contextlib.contextmanager
def new_tab(browser):
    """Afterwards, checks that the page asked no other host for anything."""
    addresses = []
    with contextlib.closing(browser.new_page(viewport={"width": 880, "height": 420})) as page:
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: addresses.append(request.url))
        page.on("websocket", lambda websocket: addresses.append(websocket.url))
        yield page
    hosts = {urlsplit(each.removeprefix("blob:")).hostname for each in addresses if not each.startswith("data:")}
    assert hosts == {"127.0.0.1"}


def field(tab, label):
    return tab.locator(f"xpath=//p[.='{label}']/following::input[not(@type='hidden')][1]")


def wait_for_field(tab, label, text):
    from playwright.sync_api import expect

    expect(field(tab, label)).to_have_value(text, timeout=PATIENCE)


def click(tab, name):
    tab.get_by_role("button", name=name).dispatch_event("click")


def until(look, is_right=bool):
    """What `look` gives, once that passes the check."""
    deadline = time.monotonic() + PATIENCE / 1000
    while not is_right(seen := look()):
        if time.monotonic() > deadline:
            pytest.fail(f"Still {str(seen)[:2000]}")
        time.sleep(0.02)
    return seen


def charts(tab, when):
    """All of them, once the first one's subtitle is `when`."""
    return until(lambda: tab.evaluate(READ_CHARTS), lambda found: found and found[0]["when"] == when)


def titled(found, title):
    (chart,) = [chart for chart in found if chart["title"] == title]
    return chart


def keep_screenshot(tab, name):
    """For a look at the page: SCREENSHOTS names a folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        size = tab.viewport_size
        tab.set_viewport_size({"width": 1100, "height": 1700})
        tab.wait_for_timeout(1500)
        tab.screenshot(path=Path(folder) / f"{name}.png")
        tab.set_viewport_size(size)


@contextlib.contextmanager
def running(work, stop):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join()


@contextlib.contextmanager
def playing(file):
    """The page of a replay, paused at its first frame."""
    recorded = read_replay(file)
    replay = player.Player(recorded, player.first_view(recorded, None, None, None, None), None, "127.0.0.1", 0)
    replay.page.controls.set_paused(True)
    with running(lambda: replay.play(fps=50, speed=1), replay.close):
        yield replay.page
