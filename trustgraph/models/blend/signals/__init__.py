"""What the ranker knows. Every signal that a module here defines takes part in the next fit."""

from importlib import import_module
from inspect import getmembers
from pkgutil import iter_modules

from trustgraph.models.blend.signals.base import Signal

# The signals of a stored model that doesn't list its own, in the order of its network's inputs.
FORMAT_1 = (
    *("similar", "ease", "trustees", "followers", "circle", "alike", "category"),
    *("taste", "opinion", "liking", "item_statistics", "user_statistics", "consensus"),
)


def all_signals() -> dict[str, type[Signal]]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    classes = (each for module in modules for _, each in getmembers(module, lambda each: isinstance(each, type)))
    found = {each.name: each for each in classes if issubclass(each, Signal) and "name" in vars(each)}
    return {name: found[name] for name in (*FORMAT_1, *sorted(found))}
