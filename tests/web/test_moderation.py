"""Bought reviews that arrive after the fit, as a moderator meets them: in commands, over HTTP and on the page."""

import os

from playwright.sync_api import expect

from tests.browser import page  # noqa: F401
from tests.graphs import run, run_json
from tests.web.serving import KEY, get, write

FAKES = [f"<i>fake {number}!" for number in range(30)]


def test_a_campaign_is_listed_and_a_moderator_overrules_it(site, page, monkeypatch):  # noqa: F811
    for name, value in site.variables.items():
        monkeypatch.setenv(name, value)
    assert get(site, "suspects") == []
    target = get(site, "trending", n=1, offset=90)[0]
    write(site, "PUT", "ratings", *({"user": user, "item": target["item"], "rating": 5} for user in FAKES))

    found = get(site, "suspects")
    assert {row["user"] for row in found} == {*FAKES}
    assert {(row["group"], *row["items"]) for row in found} == {(1, target["item"])}
    assert run_json("suspects") == found
    assert run("suspects").stdout.startswith("Campaign 1. One of 30 accounts")
    assert target["item"] not in [row["item"] for row in get(site, "trending")]

    page.set_viewport_size({"width": 390, "height": 800})
    page.set_extra_http_headers({"Authorization": f"Bearer {KEY}"})
    assert page.goto(str(site.base_url)).status == 200
    page.locator("#suspects summary", has_text=target["title"]).click(timeout=60_000)
    for user, button, done in ((FAKES[20], "Vouch", "Vouched"), (FAKES[21], "Discount", "Discounted")):
        row = page.locator("#suspects tr", has_text=user)
        row.get_by_role("button", name=button).click()
        expect(row).to_contain_text(done, timeout=60_000)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    if folder := os.environ.get("TRUSTGRAPH_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/suspects.png", full_page=True)
    groups = {row["user"]: row["group"] for row in get(site, "suspects")}
    assert FAKES[20] not in groups and groups[FAKES[21]] == 0
    assert site.delete("/v1/verdicts", params={"user": FAKES[20]}).json() == {"deleted": 1}
    assert FAKES[20] in site.graph.suspects()["user"].tolist()
