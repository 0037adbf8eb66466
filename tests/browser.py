"""A real browser for tests. Import `page` into a test module to use it."""

import shutil
from urllib.parse import urlsplit

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
LOOPBACK = ("127.0.0.1", "::1", "localhost")


@pytest.fixture
def page():
    """A Chromium page that reaches only files and loopback. `page.blocked` lists the addresses that it was refused."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        pytest.skip("put chromium on PATH for the browser tests")
    from playwright.sync_api import sync_playwright

    blocked = []

    def is_remote(url):
        parts = urlsplit(url)
        return parts.scheme not in ("file", "data", "blob") and parts.hostname not in LOOPBACK

    def refuse(route):
        blocked.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        context = browser.new_context(service_workers="block")
        context.route(is_remote, refuse)
        context.route_web_socket(is_remote, lambda socket: blocked.append(socket.url))
        page = context.new_page()
        page.blocked = blocked
        yield page
