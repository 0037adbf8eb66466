"""The operator's page, in a real browser."""

import os

import pytest
from playwright.sync_api import expect

from tests.browser import page  # noqa: F401
from tests.web.serving import KEY, READ_KEY, get, write

MARKUP = "<img src=x onerror=document.title='run'>"
expect.set_options(timeout=60_000)


def sign_in(page, key):  # noqa: F811
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def look_up(page, user):  # noqa: F811
    page.get_by_label("Look up a member").fill(user)
    page.get_by_role("button", name="Look up").click()


@pytest.mark.parametrize("width", [1280, 390])
def test_an_operator_signs_in_and_looks_up_members(site, page, width):  # noqa: F811
    errors = []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.set_viewport_size({"width": width, "height": 800})
    listed = get(site, "recommend", user="ann", explain=True)
    assert page.goto(str(site.base_url)).status == 401
    for key, complaint in (("wrong", "isn't right"), (READ_KEY, "read key")):
        sign_in(page, key)
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    sign_in(page, KEY)
    expect(page.locator("#counts")).to_contain_text(f"Ratings{site.graph.status()['ratings']:,}")
    expect(page.locator("#model")).to_contain_text(f"{site.graph.models()['id'][0]} answers. It was fitted")
    expect(page.locator("#traffic")).to_contain_text("GET recommend")

    look_up(page, "nobody")
    expect(page.locator("#member")).to_have_text("There is no user 'nobody' in the graph.")
    look_up(page, "ann")
    expect(page.locator("summary b")).to_have_text([row["title"] for row in listed])
    expect(page.locator("summary span")).to_have_text([row["reason"] for row in listed])
    expect(page.locator("details[open]")).to_contain_text("Share")
    if folder := os.environ.get("TRUSTGRAPH_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/page-{width}.png", full_page=True)

    user, friend, item = f"{MARKUP} {width}", f"<b>{'long' * 40}{width}", f"item {width}"
    write(site, "PUT", "items", {"item": item, "title": MARKUP, "category": MARKUP})
    write(site, "PUT", "trust", {"user": user, "other": friend})
    write(site, "PUT", "ratings", {"user": friend, "item": item, "rating": 5})
    everything = [row["item"] for row in get(site, "recommend", user=user, n=1000) if row["item"] != item]
    write(site, "PUT", "dismissed", *({"user": user, "item": other} for other in everything))
    look_up(page, user)
    expect(page.locator("svg title")).to_have_text([user, friend, MARKUP])
    expect(page.locator("svg .rating")).to_have_text("rated 5")
    assert page.locator("img").count() == 0 and page.title() == "trustgraph"
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not page.blocked and not errors
