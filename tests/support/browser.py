"""Pages in a real browser, offline."""

import shutil
from contextlib import contextmanager

import pytest

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("chrome")
BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
]
VIEWPORT = {"width": 1366, "height": 768}

needs_browser = pytest.mark.skipif(not BROWSER, reason="needs Chromium")


@contextmanager
def launch_browser():
    """Yield a headless Chromium. A thread can have only one at a time."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=BROWSER_FLAGS)
        yield browser
        browser.close()


@contextmanager
def open_tab(browser, path, **options):
    """Yield the page at `path`, and fail on any error, dialog or request for another resource."""
    url = path.as_uri()
    unexpected_events = []

    def record_event(event):
        unexpected_events.append(event)

    def record_console_error(message):
        if message.type == "error":
            record_event(message)

    def record_external_request(request):
        if not request.url.startswith((url, "data:", "blob:")):
            record_event(request)

    with browser.new_page(offline=True, viewport=VIEWPORT, **options) as page:
        page.on("console", record_console_error)
        page.on("request", record_external_request)
        page.on("pageerror", record_event)
        page.on("dialog", record_event)
        page.goto(url)
        yield page
    assert not unexpected_events


@contextmanager
def open_page(path):
    """Yield the page at `path` in a browser of its own; see `open_tab`."""
    with launch_browser() as browser, open_tab(browser, path) as page:
        yield page
