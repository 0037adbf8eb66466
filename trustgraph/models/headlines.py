"""One short sentence for a row of a list, which its user may be shown."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from trustgraph.models.base import Contribution
from trustgraph.models.explanations import PHRASES, STARTING_POINTS

NOT_ABOUT_THE_ITEM = STARTING_POINTS | {"user_bias", "trusted_habits", "scale", "floor"}
NO_REASON = "It is the next best of the items that are left."
SENTENCES = {
    "item_bias": "People rate it above the average.",
    "taste": "It suits your taste.",
    "model": "The model expects it to suit you.",
}


def headline(
    parts: list[Contribution],
    trustees: Mapping[int, str],
    title: Callable[[int], str | None],
    categories: Sequence[str],
) -> str:
    """The strongest part of the kind that adds the most. It names no person outside the user's `trustees`.

    `title` names any item that is known, and `categories` are the listed item's.
    """
    totals = defaultdict[str, float](float)
    for part in parts:
        if part.kind not in NOT_ABOUT_THE_ITEM:
            totals[part.kind] += part.amount
    kind = max(totals, key=totals.__getitem__, default=None)
    if kind is None or totals[kind] <= 0:
        return NO_REASON
    main = max((part for part in parts if part.kind == kind), key=lambda part: part.amount)
    if kind == "category" and categories:
        return f"Because it is in {' and '.join(categories)}."
    similar = None if main.item is None else title(main.item)
    if similar is None and (main.item is not None or not main.path):
        return SENTENCES.get(kind) or f"Because of {PHRASES[kind].format(user='you')}."
    if not main.path:
        deed = "have seen" if main.rating is None else f"rated {main.rating:g}"
        return f"It is similar to {similar}, which you {deed}."
    if main.path[-1] in trustees:
        person = f"{trustees[main.path[-1]]}, whom you trust,"
    else:
        person = "Someone who rates much like you" if kind == "alike" else "Someone in your web of trust"
    thing = "it" if similar is None else f"the similar {similar}"
    return f"{person} has seen {thing}." if main.rating is None else f"{person} gave {thing} {main.rating:g}."
