"""Turning what a user typed or passed into a model's settings."""

from collections.abc import Mapping
from dataclasses import fields, replace
from math import isfinite
from numbers import Integral, Real
from typing import get_args, get_origin, get_type_hints

from trustgraph.errors import InputError
from trustgraph.models.base import Settings
from trustgraph.models.registry import algorithm_named
lazy from trustgraph.data.ids import as_id

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "a word"}


def settings_of(model: str, changes: Mapping[str, object]) -> Settings:
    """The model's defaults with the changes, each checked for its name and type."""
    defaults = algorithm_named(model).defaults
    hints = get_type_hints(type(defaults))
    known = [field.name for field in fields(defaults)]
    for name in changes:
        if name not in known:
            raise InputError(f"{model} has no setting {name!r}. Its settings are: {', '.join(known) or 'none'}.")
    return replace(defaults, **{name: _typed(name, value, hints[name]) for name, value in changes.items()})


def _typed(name: str, value: object, hint: type) -> object:
    if get_origin(hint) is tuple:  # of ids
        return tuple(as_id(each, name) for each in (value if isinstance(value, list | tuple) else [value]))
    kind, *optional = get_args(hint) or [hint]
    if value is None and optional:
        return None
    if isinstance(value, bool):
        fits = kind is bool
    elif isinstance(value, Real):
        fits = isfinite(value) and (kind is float or (kind is int and isinstance(value, Integral)))
    else:
        fits = kind is str and isinstance(value, str)
    if not fits:
        raise InputError(f"{name} must be {_WANTED[kind]}, not {value!r}.")
    return kind(value)
