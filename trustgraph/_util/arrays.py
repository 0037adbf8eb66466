"""Names for arrays, by what they hold. They tell the reader: a checker sees any dtype in each."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = Array
type Indices = Array  # of users, items, rows or cells
type Mask = Array
