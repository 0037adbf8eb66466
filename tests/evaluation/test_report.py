from dataclasses import replace

import pytest

import trustgraph as tg
from tests.browser import page  # noqa: F401
from tests.communities import random_dataset
from trustgraph.data.demo import demo_community

MARKUP = "<b id=injected>$x_{$</b>"


def test_the_report_in_a_browser(page, tmp_path):  # noqa: F811
    result = tg.evaluate(demo_community(0), ["crbm-prtw", "baseline"], sweep={"alpha": [0.2, 0.6]}, lists=False)
    result.notes.append(MARKUP)
    result["label"] = result["label"].replace("baseline", MARKUP)
    result.views["label"] = result.views["label"].replace("baseline", MARKUP)
    result.report(tmp_path / "report.html")
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": 420, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())

    drawn = page.eval_on_selector_all("img", "images => images.filter(each => each.naturalWidth).map(each => each.alt)")
    assert drawn == ["Models by view", "RMSE against α", "Cluster sizes", "Trust distance"]
    first_row = page.locator("tbody tr").first.locator("td").all_inner_texts()
    assert first_row[:3] == ["crbm-prtw alpha=0.2", f"{result.pairs[0]:,}", f"{result.rmse[0]:.4f}"]
    assert page.get_by_text(result.record["data_digest"]).count() == 1
    assert page.locator(".note").inner_text() == MARKUP
    assert page.locator("#injected").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [url for url in requested if not url.startswith("data:")] == [page.url]
    assert complaints == page.blocked == []


def test_a_report_leaves_out_what_has_no_meaning(tmp_path):
    data = random_dataset(0, users=20, items=20, trusted=0)
    tg.evaluate(replace(data, ratings=data.ratings.assign(rating=1.0)), "baseline").report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "means nothing" in text
    assert "ndcg" in text
    assert "<img" not in text
    assert "rmse" not in text


def test_a_report_that_cannot_be_written_says_where(tmp_path):
    with pytest.raises(tg.TrustgraphError, match="missing"):
        tg.evaluate(random_dataset(0, trusted=0), "baseline").report(tmp_path / "missing" / "report.html")
