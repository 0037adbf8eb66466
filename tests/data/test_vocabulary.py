"""A packed vocabulary answers as a plain one does, before and after it is unpacked."""

import json

import pandas as pd
import pytest

from trustgraph.data.vocabulary import PackedVocabulary, Vocabulary

ODD = ['", "', "back\\", "two\nlines", "李😀", "\uffff", "]"]
PLAIN = Vocabulary(sorted([*ODD, *(f"user {k}" for k in range(20_000))]))


@pytest.mark.parametrize("masked", [[], [0, PLAIN.number("李😀")]])
def test_a_few_look_ups_leave_it_packed_and_many_unpack_it(masked):
    packed, plain = PackedVocabulary(*PLAIN.packed()).masking(masked), PLAIN.masking(masked)
    names, numbers = [*ODD, "user 7", "user", "", "😀😀"], [0, 5, len(PLAIN) - 1]
    for unpacked in (False, True):
        assert packed.numbers(names).tolist() == list(map(packed.number, names)) == plain.numbers(names).tolist()
        assert packed.numbers(pd.Series(names)).tolist() == plain.numbers(names).tolist()
        assert (packed.names(numbers), len(packed)) == (plain.names(numbers), len(plain))
        assert ("ids" in vars(packed)) == unpacked
        assert packed.numbers(PLAIN.ids).tolist() == plain.numbers(PLAIN.ids).tolist()


@pytest.mark.parametrize("ids", [[], PLAIN.ids])
def test_the_text_is_the_json_that_earlier_releases_stored_with_no_starts(ids):
    text, starts = Vocabulary(ids).packed()
    assert text.tobytes() == json.dumps(ids).encode()
    for packed in (PackedVocabulary(text, None), PackedVocabulary(text, starts)):
        assert (packed.ids, len(packed), packed.number("user 7")) == (ids, len(ids), Vocabulary(ids).number("user 7"))
