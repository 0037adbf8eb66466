"""One short sentence for a row of a list, which its user may be shown. A site can word its own from the same data."""

from typing import Any, NamedTuple

TEMPLATES = frozendict(
    trustees_liked="{count} people you trust liked it, including {other}.",
    trustee_rated="{other}, whom you trust, gave it {rating:g}.",
    trustee_liked="{other}, whom you trust, liked it.",
    trustee_seen="{other}, whom you trust, has seen it.",
    similar_to_rated="It is similar to {title}, which you rated {rating:g}.",
    similar_to_liked="It is similar to {title}, which you liked.",
    similar_to_seen="It is similar to {title}, which you have seen.",
    also_liked="{count} people who liked {title} liked it too.",
    same_audience="It shares an audience with {title}.",
    same_category="It is in {category}, like {title}.",
    web_liked="{count} people in your web of trust liked it.",
    web_known="It has come up in your web of trust.",
    trending="{count} people liked it lately.",
    new_release="It is a new release.",
    popular="{count} people liked it.",
    seen="{count} people have seen it.",
    none="It is the next best of the items that are left.",
)


class Headline(NamedTuple):
    kind: str  # a key of TEMPLATES
    data: dict[str, Any]  # ready for JSON

    @property
    def sentence(self) -> str:
        return TEMPLATES[self.kind].format_map(self.data)
