"""Files for tests of reading and exporting."""

import pandas as pd
import pytest

from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError


def written(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, **given):
    """`Dataset.read`, with each table that is given as text or bytes written to a file first."""
    for table in given.keys() & {"ratings", "trust", "items", "seen", "dismissed"}:
        if isinstance(given[table], str | bytes):
            given[table] = written(folder, f"{table}.csv", given[table])
    return Dataset.read(**given)


def refusal(folder, **given):
    with pytest.raises(InputError) as raised:
        read(folder, **given)
    return str(raised.value)


def rows(frame):
    """The first three columns, as tuples."""
    return list(frame.iloc[:, :3].itertuples(index=False, name=None))


def dates(frame):
    """The `at` column as ISO text in UTC, with None for no date."""
    return [None if pd.isna(at) else at.tz_convert(None).isoformat() for at in frame["at"]]
