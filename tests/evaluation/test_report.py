from dataclasses import replace
from itertools import pairwise

import pytest

import trustgraph as tg
from tests.browser import page  # noqa: F401
from tests.communities import dated, random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.evaluation.figures import NARROW, WIDE
from trustgraph.evaluation.glossary import MEANINGS
from trustgraph.evaluation.plots import plots
from trustgraph.evaluation.sections import sections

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
    page.set_viewport_size({"width": 390, "height": 800})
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

    assert page.locator("h2").first.inner_text() == "Conclusion"
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"[...document.images].every(each => each.naturalWidth > 500 == {width} > 500)")
        assert page.eval_on_selector_all("img", "all => all.every(each => each.width > 0.95 * each.naturalWidth)")
        assert page.eval_on_selector_all(".wide", "all => all.every(each => each.scrollWidth <= each.clientWidth)")


def test_every_column_is_explained():
    data = dated(demo_community(), days=400)
    result = tg.evaluate(data, "baseline", dates=2, trust_effect=True, fake_accounts=True)
    assert {name for _, _, table in sections(result, in_full=True) for name in table} <= {"model", *MEANINGS}


@pytest.mark.parametrize("layout", [WIDE, NARROW])
def test_a_sweep_has_a_band_and_labels_apart(layout):
    thresholds = [0.0001, 0.001, 0.01, 0.1, 0.35, 0.5, 0.75, 1]
    result = tg.evaluate(random_dataset(0, users=30, trusted=0.1), "moletrust", sweep={"threshold": thresholds})
    figure = [*plots(result)][-1].draw(layout)
    figure.draw_without_rendering()
    assert len(figure.axes) == 3
    for axes in figure.axes:
        boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
        assert len(boxes) == len(thresholds) and all(left.x1 < right.x0 for left, right in pairwise(boxes))
    best, tests = (
        result.label[result.rmse.idxmin()],
        result.comparisons.query("measure == 'rmse' and on == 'all pairs'"),
    )
    tests = tests[(tests.label == best) | (tests.against == best)]
    band = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx(tests[["low", "high"]].abs().max().max())
    assert figure.axes[0].lines[-1].get_ydata() == pytest.approx(result.rmse - result.rmse.min())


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
