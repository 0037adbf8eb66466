"""Which items a list may hold."""

from typing import TypedDict

import numpy as np

from trustgraph._util.arrays import Indices, Mask
from trustgraph.data.ids import Ids, listed_ids
from trustgraph.data.interactions import Interactions
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import InputError


class Filters(TypedDict, total=False):
    """An item must pass every filter that is given."""

    allow: Ids | None
    deny: Ids | None
    category: Ids | None  # any of these
    require_category: Ids | None  # all of these
    exclude_category: Ids | None  # none of these


def allowed_items(filters: Filters, interactions: Interactions, item_ids: Vocabulary, category_ids: Vocabulary) -> Mask:
    """The items that pass the filters and aren't hidden."""
    if unknown := filters.keys() - Filters.__optional_keys__:
        raise InputError(f"There is no filter {min(unknown)!r}. The filters are {', '.join(Filters.__annotations__)}.")

    def having_any(names: list[str]) -> Indices:
        categories = interactions.categories
        return categories.row_indices()[np.isin(categories.indices, category_ids.numbers(names))]

    def only(items: Indices) -> Mask:
        kept = np.zeros(interactions.n_items, bool)
        kept[items] = True
        return kept

    allowed = ~interactions.hidden
    if (allow := filters.get("allow")) is not None:
        allowed &= only(item_ids.numbers(listed_ids(allow, "item")))
    if (deny := filters.get("deny")) is not None:
        allowed[item_ids.numbers(listed_ids(deny, "item"))] = False
    if (excluded := filters.get("exclude_category")) is not None:
        allowed[having_any(listed_ids(excluded, "category"))] = False
    for choices in _category_choices(filters):
        if _unmet(choices, category_ids):  # most likely a slip of the keys
            raise InputError(f"No item has the category {' or '.join(map(repr, choices))}.")
        allowed &= only(having_any(choices))
    allowed[item_ids.unknown_index] = False
    return allowed


def missed_categories(filters: Filters, category_ids: Vocabulary) -> set[str]:
    """The names for want of which `allowed_items` would refuse these filters."""
    return {name for choices in _category_choices(filters) if _unmet(choices, category_ids) for name in choices}


def _unmet(choices: list[str], category_ids: Vocabulary) -> bool:
    return bool(choices) and not any(name in category_ids for name in choices)


def _category_choices(filters: Filters) -> list[list[str]]:
    """An item needs one category from each of these lists."""
    wanted, required = filters.get("category"), filters.get("require_category")
    choices = [] if required is None else [[name] for name in listed_ids(required, "category")]
    return choices if wanted is None else [listed_ids(wanted, "category"), *choices]
