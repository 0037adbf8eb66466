"""The heading of an empty last column, by which an export is known. It also carries the scale."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from trustgraph.errors import InputError

FORMAT = 2  # format 1 had dates on ratings only, and reads the same way
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_HEADING = re.compile(rf"trustgraph export (\d+)(?: scale((?: {_NUMBER})+))?")


class ExportHeader(NamedTuple):
    scale: tuple[float, ...] = ()  # of ratings, the lowest and highest; of trust, the divisor for later loads

    def heading(self) -> str:
        scale = ["scale", *(repr(float(end)) for end in self.scale)] if self.scale else []
        return " ".join([f"trustgraph export {FORMAT}", *scale])


def export_header_in(headings: Sequence[str], name: str) -> ExportHeader | None:
    for found in filter(None, map(_HEADING.match, headings)):
        if int(found[1]) > FORMAT:
            raise InputError(
                f"{name} is an export of format {found[1]}, and this release reads up to {FORMAT}. Upgrade trustgraph."
            )
        return ExportHeader(tuple(map(float, (found[2] or "").split())))
    return None
