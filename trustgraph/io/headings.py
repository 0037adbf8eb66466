"""The names that people give to their columns."""

import re
from collections.abc import Sequence
from functools import lru_cache

FALLBACK = 3  # the rank of a name that counts only where no usual name is present
TOP_ROWS = 20  # how far down a header is looked for
_PEOPLE = "user uid usr username member customer person account profile client login"
# For each role: its usual names, then its fallbacks.
_NAMES = {
    "user": (f"{_PEOPLE} reviewer rater reader viewer visitor buyer shopper listener player", "email"),
    "item": (
        "item iid movie film product book article song track game business place venue restaurant recipe anime show "
        "video album app post course hotel beer wine joke object content asin isbn sku",
        "title movietitle booktitle itemname productname artist",
    ),
    "rating": ("rating rate rated score star overall grade vote", "value weight preference mark point"),
    "truster": (
        "truster trustor follower source src from fromuser sourceuser fromnode sourcenode rater trustedby "
        "followedby fan",
        _PEOPLE,
    ),
    "trustee": (
        "trustee trusted trusteduser followee followed following follow friend target dst dest destination to touser "
        "targetuser tonode targetnode ratee",
        _PEOPLE,
    ),
    "value": ("value trust weight strength rating score level sign", "statement grade"),
    "at": (
        "at date timestamp datetime ts when ratedat ratedon ratingdate ratingtime reviewdate reviewedat "
        "daterated unixtime unixreviewtime updated updatedat modified",
        "time created createdat createdon since day reviewtime purchasedat purchasedate orderdate viewedat seenat",
    ),
    "title": (
        "title name itemname productname movietitle booktitle itemtitle producttitle moviename",
        "label movie film book product",
    ),
    "category": ("category categorie genre", "type kind class group department section tag"),
    "verdict": ("verdict", "decision"),
}
_EXTRA_NAMES = {  # besides the role's own
    "released": "releasedate releasedat releasedon datereleased releaseyear yearreleased "
    "publicationdate publicationyear",
    "hidden": "ishidden",
}
_ROW_NUMBERS = re.compile(r"|id|index|row|rowid|no|unnamed\d+")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")


def plain(heading: str) -> str:
    """A heading less its case, punctuation and any remark in brackets: "Rating (1-5)" is "rating"."""
    return re.sub(r"[(\[].*[)\]]|:(token|float)(_seq)?$|[\W_]", "", heading[:200].lower())


@lru_cache(maxsize=1 << 15)
def rank(heading: str, role: str) -> int | None:
    """How surely a heading names a role: 0 is surest, and None is not at all."""
    word = plain(heading)
    usual, fallbacks = (names.split() for names in _NAMES[role])
    if role in ("rating", "value"):
        stem = re.sub(r"^(user|my|your|book|movie|item|product|review|star|trust)(?=.{4})", "", word)
        stems = [word, stem, stem.removesuffix("value")]
    elif role in ("at", "title"):
        stems = [word]
    else:
        stems = [re.sub(r"^id|(ids?|uuid|key|code|number|no)$", "", word), word]
    stems += [stem.removesuffix("s") for stem in stems]
    if word in (role, f"{role}id"):
        return 0 if role != "category" or word == role else 2
    if any(stem in usual for stem in stems):
        return 1 if word.endswith("id") else 2
    return FALLBACK if any(stem in fallbacks for stem in stems) else None


def names_extra(heading: str, role: str) -> bool:
    return plain(heading) in (role, *_EXTRA_NAMES[role].split())


def is_known(heading: str) -> bool:
    return plain(heading) == "id" or any(rank(heading, role) is not None for role in _NAMES)


def is_row_number(heading: str) -> bool:
    return _ROW_NUMBERS.fullmatch(plain(heading)) is not None


def names_columns(row: Sequence[str]) -> bool:
    """Whether a row can only be a header: it has two known names, and no number."""
    known = list(map(is_known, row))
    extra = any(known[:1]) and any(names_extra(cell, role) for cell in row for role in _EXTRA_NAMES)  # Hidden is a film
    return not any(_NUMBER.fullmatch(cell.strip()) for cell in row) and sum(known) + extra >= 2
