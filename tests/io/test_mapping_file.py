import pytest

from tests.schemas import FILMS, mapping_file
from trustgraph.errors import InputError
from trustgraph.io.mapping_file import read_mapping


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("[users]", "[users", "isn't TOML"),
        ("[users]", "[members]", "'members' isn't a section"),
        ('id = "slug"', "", r"\[items] needs `id`"),
        ('rating = "stars"', 'value = "stars"', r"\[ratings] has no key 'value'"),
        ('"Member"', '""', "`label` in .users. must be a name"),
        ('["WATCHED", "WISHLISTED"]', "[]", "or a list of them"),
        (', name = "name"', "", "`category` in .items. must be"),
        ('rating = "stars"', 'via = "Review"', "needs both `via`"),
        ('rating = "stars"', "scale = [1, 5]", "names no property"),
        ('rating = "stars"', "scale = [5, 1]", "the lowest and the highest"),
        ("[seen]", 'mutual = "no"\n[seen]', "must be true or false"),
    ],
)
def test_a_fault_is_named(tmp_path, right, wrong, fault):
    with pytest.raises(InputError, match=fault):
        read_mapping(mapping_file(tmp_path, FILMS.mapping.replace(right, wrong)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_a_windows_shell_wrote_is_read(tmp_path, encoding):
    (tmp_path / "theirs.toml").write_text(FILMS.mapping, encoding)
    assert read_mapping(tmp_path / "theirs.toml") == read_mapping(mapping_file(tmp_path, FILMS.mapping))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="Can't read the mapping"):
        read_mapping(tmp_path / "none.toml")
