"""What an evaluation compares: models, each with its settings."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import product
from typing import NamedTuple

from trustgraph.errors import InputError
from trustgraph.models.registry import DEFAULT, FALLBACK, algorithm_named
from trustgraph.models.settings import settings_of

UNPERSONALISED = ("popular", "trending")

type Changes = Mapping[str, object]
type Models = str | Iterable[str | tuple[str, Changes]] | None


class Configuration(NamedTuple):
    model: str
    changes: Changes

    @property
    def label(self) -> str:
        """The model and its changed settings, as `--set` spells them."""
        changed = (f"{name}={json.dumps(value)}" for name, value in self.settings.items() if name in self.changes)
        return " ".join([self.model, *changed])

    @property
    def settings(self) -> dict[str, object]:
        return asdict(settings_of(self.model, self.changes))

    @property
    def predicts_ratings(self) -> bool:
        return algorithm_named(self.model).predicts_ratings


def configurations_of(
    models: Models, settings: Changes, sweep: Mapping[str, Iterable[object]], beside: Iterable[str] = ()
) -> list[Configuration]:
    """Each model with the settings that it has, once for each combination of the swept ones that it has.

    The models in `beside` come last, unless they are among the others.
    """
    wanted = [DEFAULT, FALLBACK] if models is None else [models] if isinstance(models, str) else list(models)
    plain = [Configuration(each, {}) if isinstance(each, str) else Configuration(*each) for each in wanted]
    if not plain:
        raise InputError("Name at least one model to evaluate.")
    named = {config.model for config in plain}
    plain += [Configuration(model, {}) for model in beside if model not in named]
    choices = {name: [value] for name, value in settings.items()}
    for name, values in sweep.items():
        choices[name] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not choices[name]:
            raise InputError(f"A sweep of {name} needs a list of values, not {values!r}.")
    known = sorted({name for config in plain for name in config.settings})
    if unknown := [name for name in choices if name not in known]:
        raise InputError(f"None of these models has a setting {unknown[0]!r}. They have: {', '.join(known)}.")
    found = []
    for config in plain:
        names = [name for name in choices if name in config.settings]
        for combination in product(*(choices[name] for name in names)):
            swept = dict(zip(names, combination, strict=True))
            found.append(Configuration(config.model, {**swept, **config.changes}))
    return list({config.label: config for config in found}.values())
