"""The commands and programs in the docs, run as they are written."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import trustgraph as tg
from tests.graphs import run
from tests.web.serving import KEY, await_ready, serving
from trustgraph.cli.demo import NEXT
from trustgraph.data.demo import demo_community
from trustgraph.models.scorer import Scorer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run_lines(text):
    """The output of each trustgraph command in the text, but for those that manage a server."""
    commands = [
        shlex.split(line, comments=True) for line in re.findall(r"(?:^\s*|&& )trustgraph (.*)", text, re.MULTILINE)
    ]
    return [run(*command).stdout for command in commands if not {"db", "serve"} & {*command}]


@pytest.fixture
def own_files(graph, tmp_path, monkeypatch):
    """The files that the docs' examples name."""
    monkeypatch.chdir(tmp_path)
    data = demo_community()
    names = {"last-orbit": "dune", "golden-crown": "solaris"}
    data.ratings.replace(names).to_csv("ratings.csv", index=False)
    data.trust.to_csv("trust.csv", index=False)


def test_the_tutorial(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "".join(blocks("docs/tutorial.md", "sh"))
    for name, content in re.findall(r"cat > (\S+) <<END\n(.*?)END", script, re.DOTALL):
        Path(name).write_text(content)
    output = "".join(run_lines(script))
    assert "ann trusts bo, who trusts cy, who gave it 5" in output
    assert "fay trusts dee" in output
    assert len(tg.Dataset.read("backup/ratings.csv").ratings) == 14

    if not shutil.which("curl"):
        pytest.skip("put curl on PATH for the rest of the tutorial")
    with serving(tmp_path) as client:
        await_ready(client)
        variables = os.environ | {"TRUSTGRAPH_API_KEY": KEY, "no_proxy": "127.0.0.1"}
        lines = re.findall(r"^curl .*", script.replace(":8000", f":{client.base_url.port}"), re.MULTILINE)
        _, first, _, second = (json.loads(subprocess.check_output(line, shell=True, env=variables)) for line in lines)
    (shown,) = json.loads(blocks("docs/tutorial.md", "json")[0])["rows"]
    assert first["rows"] == [shown | {"score": first["rows"][0]["score"]}]
    assert second["rows"][0]["item"] != shown["item"]


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_python_examples(own_files, page):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert isinstance(names["data"], tg.Dataset)


def test_the_example_of_a_new_model():
    names, data = {}, demo_community()
    exec(blocks("docs/architecture.md", "python")[0], names)
    scorer = Scorer.fit(names["ItemMean"], data.interactions, names["Settings"](), 0)
    model = tg.Model("item-mean", data.user_ids, data.item_ids, data.category_ids, scorer)
    answers = model.predict([("ann", "last-orbit"), ("ann", "nothing")])
    assert answers.basis.tolist() == ["item-mean", "baseline"]
    assert answers.rating[0] == pytest.approx(data.ratings.query("item == 'last-orbit'").rating.mean())


def test_the_readmes_commands(own_files):
    commands = "".join(block for block in blocks("README.md", "sh") if "demo" not in block)
    assert "solaris for ann" in "".join(run_lines(commands))


def test_the_demo_and_its_suggestions_keep_to_their_own_graph(local_server, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "demo").symlink_to(local_server.folder.parent)  # spares starting another server
    monkeypatch.setenv("NEO4J_URI", "any use of this is an error")
    (shown,) = run_lines(blocks("README.md", "sh")[0])
    assert "ann trusts " in shown
    assert run_lines(NEXT.partition("On your own data")[0])[2].count("\nme ") == 10
    assert not (tmp_path / "home" / "neo4j").exists()


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
