"""Dismissals, views, release dates and hidden items, from files and edits to the graph and back."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.graphs import cypher
from trustgraph.errors import InvalidDataWarning
from trustgraph.store import reading


def test_a_row_for_lists_has_the_users_dismissals_and_dates_as_a_fit_would(club):
    club.fit("baseline")
    first, second, third = club.recommend("ann", 3)["item"]
    cypher(
        club,
        "MATCH (u:User {id: 'ann'}), (a:Item {id: $a}), (b:Item {id: $b}), (c:Item {id: $c}) "
        "CREATE (u)-[:DISMISSED]->(a), (u)-[:SEEN {at: 1767225600}]->(b), "
        "(u)-[:RATED {rating: 3, at: datetime()}]->(c)",
        a=first,
        b=second,
        c=third,
    )
    for _ in ("tidy", "doubled"):
        fold_in, rows = club._fold_in(["ann", "bo", "nobody"], None, reading.ROWS_FOR_LISTS)
        query = fold_in.histories_for_lists(rows)
        expected = club.dataset().interactions.histories(query.users)
        assert fold_in.model.item_ids.names(query.dismissed.indices) == [first] and len(query.dates.values) >= 2
        np.testing.assert_equal((query.dismissed, query.dates), (expected.dismissed, expected.dates))
        cypher(club, "MATCH (u)-[:DISMISSED]->(i) CREATE (u)-[:DISMISSED]->(i)")


def test_whatever_other_clients_write_as_a_release_date_or_a_flag_stops_nothing(graph):
    day = date(1999, 3, 31)
    released = dict.fromkeys(["date('1999-03-31')", "localdatetime('1999-03-31T23:00')", "'1999-03-31'"], day)
    released |= dict.fromkeys(["datetime('1999-03-31T00:00[Europe/Paris]')", "922838400000", "19990331"], day)
    released |= dict.fromkeys(["'31 Mar 1999'", "'3/31/1999'", "'31/3/1999'", "922838400.0"], day)
    released |= dict.fromkeys(["1999", "1999.0", "'1999'", "'Jan 1999'", "'1999-01'"], date(1999, 1, 1))
    junk = ["'soon'", "true", "[1999]", "time()", "duration('P1D')", "point({x: 1, y: 2})", "0.0 / 0", "7", "1e300"]
    released |= dict.fromkeys([*junk, "date('+99999-01-01')", "'01/02/1999'", "'1999-02-31'", "''"])
    hidden = {"true": True, "'Yes'": True, "1": True, "false": False, "0.0": False, "'maybe'": None, "[true]": None}
    graph.rate("ann", "dune", 4)
    for name, values in (("released", released), ("hidden", hidden)):
        cypher(graph, "CREATE " + ", ".join(f'(:Item {{id: "{name} {each}", {name}: {each}}})' for each in values))
        details = reading.item_details(graph._database, [f"{name} {each}" for each in values])
        assert {each: getattr(details[f"{name} {each}"], name) for each in values} == values
    with pytest.warns(InvalidDataWarning, match="isn't a date"):
        data = graph.dataset()
    assert data.interactions.hidden.sum() == 3
    assert (data.items["released"] == pd.Timestamp(day, tz="UTC")).sum() == 10
    assert np.isfinite(data.interactions.released).sum() == 15
