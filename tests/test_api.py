"""The public API: what an editor shows of it, and the names that released docs have promised."""

import inspect
import re
import subprocess
import sys
from annotationlib import Format
from pkgutil import resolve_name

import pytest

import trustgraph as tg
from trustgraph import network
from trustgraph.data.options import ReadKeywords, ReadOptions

PUBLIC = {f"tg.{name}": getattr(tg, name) for name in tg.__all__}
CALLS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)} | {
    f"{owner.__name__}.{name}": each
    for owner in (tg.Graph, tg.Model)
    for name, each in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_")
}
CALLS |= {call.__qualname__: call for call in (network.infer_trust_in_blocks, tg.Dataset.read, tg.Dataset.write)}
IDS = {"user", "other", "item", "users", "sources", "targets"}

RELEASED = {
    "trustgraph": "Dataset Graph Model TrustgraphError cluster connect evaluate fit infer_trust load_model",
    "trustgraph:Dataset": "read write",
    "trustgraph:Model": "predict recommend explain save",
    "trustgraph:Graph": "load fit rate unrate trust untrust forget predict predict_pairs recommend recommend_all "
    "write_recommendations explain infer_trust cluster status export dataset abandon_loads",
    "trustgraph.evaluation.measures": "rating_scores ranked_users list_scores",
    "trustgraph.evaluation.splits": "holdout",
    "trustgraph.network": "infer_trust_in_blocks",
}


def parameters(call):
    return inspect.signature(call, annotation_format=Format.STRING).parameters


def described(call):
    """A docstring, followed by that of any call that it refers to."""
    text = call.__doc__
    return text + "".join(described(CALLS[name]) for name in re.findall(r"`(\w+\.\w+)`", text) if name in CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_options_are_named_typed_and_described(name):
    call = CALLS[name]
    assert call.__doc__
    for option, parameter in parameters(call).items():
        assert option not in ("source", "query")
        if parameter.kind is parameter.VAR_KEYWORD:
            assert parameter.annotation.startswith("Unpack[") or option == "settings"
        elif option != "self":
            assert parameter.annotation not in (parameter.empty, "Any", "object")
        if option in IDS:
            assert re.match(r"Id|Iterable\[str]", parameter.annotation)
        if option != "self":
            assert re.search(rf"\b{option}\b", described(call)), option


def test_typed_keywords_match_the_options_behind_them():
    assert ReadKeywords.__annotations__ == ReadOptions.__annotations__
    inference = parameters(network.infer_trust_in_blocks).keys() - {"data", "sources"}
    assert network.InferenceOptions.__optional_keys__ == inference
    assert network.Sampling.__optional_keys__ == parameters(tg.cluster).keys() - {"data", "radius", "seed"}


@pytest.mark.parametrize("path", RELEASED)
def test_released_names_still_work(path):
    for name in RELEASED[path].split():
        assert callable(getattr(resolve_name(path), name))


def modules_after(program):
    command = [sys.executable, "-c", f"import sys, trustgraph as tg\n{program}\nprint(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_importing_loads_no_library():
    assert not modules_after("") & {"numpy", "pandas", "neo4j", "numba", "torch"}


def test_answering_never_imports_torch(request):
    folder = request.path.parent / "stored" / "format-2" / "blend"
    program = f"""
model = tg.load_model({str(folder)!r})
user, item = model.user_ids.ids[0], model.item_ids.ids[0]
model.predict([(user, item)]), model.explain(user, item), model.recommend(user), tg.connect
"""
    assert "torch" not in modules_after(program)
