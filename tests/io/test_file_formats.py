import bz2
import gzip
import io
import lzma
import sys
import tarfile
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
import scipy.io

from tests.files import read, refusal, rows, written
from trustgraph._util import limits
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.io.reading import read_ids, read_pairs

ROWS = [("mia", "heat", 3.5), ("mia", "up", 5.0), ("raj", "heat", 1.0)]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
BODY = "mia,heat,3.5\nmia,up,5\nraj,heat,1\n"
CLEAN = "user,item,rating\n" + BODY


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(content):
    entry = tarfile.TarInfo("inner/ratings.txt")
    entry.size = len(content)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def matlab(arrays):
    scipy.io.savemat(buffer := io.BytesIO(), arrays)
    return buffer.getvalue()


def workbook(start=0, **sheets):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="openpyxl") as writer:
        for title, frame in sheets.items():
            frame.to_excel(writer, sheet_name=title, index=False, startrow=start, startcol=start)
    return buffer.getvalue()


SAME = {
    **{f"{mark!r} with a header": CLEAN.replace(",", mark) for mark in ["\t", ";", "|", "::", " ", "   ", " , "]},
    **{f"{mark!r} with none": BODY.replace(",", mark) for mark in [",", "\t", ";", "|", "::", " ", ", "]},
    **{f"decimal commas, {mark!r}": BODY.replace(",", mark).replace(".", ",") for mark in ";\t "},
    "all rows with a decimal comma": "mia;heat;3,5\nmia;up;5,0\nraj;heat;1,0\n",
    "spreadsheet": '\ufeffsep=;\r\nCustomer No.;Film;Stars (1-5)\r\nmia;heat;"3,5"\r\n;;\r\nmia;up;5\r\n\r\nraj;heat;1',
    "old line ends": CLEAN.replace("\n", "\r"),
    "titles": "Our ratings, by user\nMade on,2025-02-01\n\n" + CLEAN,
    "comments": "% a network\n% 3 2 2\n mia heat 3.5\n mia up 5 \n raj\theat 1\n",
    "header in a comment": "# note\n# item user rating\nheat mia 3.5\nup mia 5\nheat raj 1\n",
    "another order": "score\tproduct_id\tmemberId\n3.5\theat\tmia\n5\tup\tmia\n1\theat\traj\n",
    "padded quotes": 'user , item,rating\n "mia" , heat ,3.5\nmia,"up",5 \nraj ,heat,"1"\n',
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "row numbers": FRAME.to_csv(),
    "extra columns": FRAME.assign(id=1, review='Good,\n"very"', title="x", genres="Film|Book|Game").to_csv(index=False),
    "a title for the item": "user,title,your rating\n" + BODY,
    "typed names": "user_id:token,item_id:token,rating:float\n" + BODY,
    "joined files": CLEAN.replace("raj", "user,item,rating\nraj"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstandard": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped({"a/r.csv": CLEAN, "__MACOSX/a/._r.csv": "x", "README.txt": "x"}),
    "tar": tarred(BODY.encode()),
    "excel": workbook(one=FRAME),
    "excel with margins": workbook(2, older=FRAME.head(1), Ratings=FRAME),
    "excel with a read-me": workbook(about=pd.DataFrame({"Our ratings": ["of films"]}), one=FRAME),
    "parquet": FRAME.assign(tags=[["a"], [], ["b", "c"]]).to_parquet(),
    "json lines": FRAME.assign(tags=[["a"], {"b": 1}, None]).to_json(orient="records", lines=True),
    "json": FRAME.to_json(orient="records", indent=1),
    "frame": FRAME.set_axis([9, 9, 2]),
    "frame with no names": pd.DataFrame(ROWS),
    "frame with an index": FRAME.set_index(["item", "user"]),
    "frame of categories": FRAME.astype("category"),
    "frame of arrow": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "frame of objects": FRAME.astype(object),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_table(tmp_path, form):
    pd.testing.assert_frame_equal(read(tmp_path, ratings=SAME[form]).ratings, FRAME)


def test_standard_input_is_read_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert rows(Dataset.read("-").ratings) == ROWS
    with pytest.raises(InputError, match="Only one file"):
        Dataset.read("-", "-")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_stated_and_never_guessed(tmp_path, encoding):
    content = CLEAN.replace("raj", "rené").encode(encoding)
    assert "--encoding" in refusal(tmp_path, ratings=content)
    assert read(tmp_path, ratings=content, encoding=encoding).ratings["user"][2] == "rené"


def test_ids_stay_as_typed(tmp_path):
    ids = ["0042", "42", "42.0", "4e1", "N/A", "None", "NaN", "true", "18014398509481985", "#1", "'=1", '5" nail']
    data = read(tmp_path, ratings="user,item,rating\n" + "".join(f"{name},{name},2\n" for name in ids))
    assert data.ratings["user"].tolist() == data.ratings["item"].tolist() == ids
    assert rows(read(tmp_path, seen='user,item\n" a ", "b\r\nc" \n').seen) == [(" a ", "b\r\nc")]


def test_ids_that_were_written_as_floats_are_pointed_out(tmp_path):
    (note,) = read(tmp_path, seen="user,item\n7.0,up\n8.0,up\n").notes
    assert "user ids like 7.0, which is not the id 7." in note


def test_numeric_ids_are_exact_or_refused(tmp_path):
    lines = '{"user": 18014398509481985, "item": 7.0}\n{"user": "007", "item": 8}\n'
    assert rows(read(tmp_path, seen=lines).seen) == [("18014398509481985", "7"), ("007", "8")]
    long = workbook(one=pd.DataFrame({"user": [1, 1234567890123450], "item": ["007", 2]}))
    assert "row 3: the user is the floating-point number" in refusal(tmp_path, seen=long)


def test_faults_have_their_true_lines(tmp_path):
    text = '# note\nuser,item,rating,review\n\nmia,heat,4,"two\nlines"\n'
    text += "mia,up,fine,\n,,,\nraj,,2,\nraj,up,NaN\nx,y,4,5,6\n"
    message = refusal(tmp_path, ratings=text, trust="truster,trustee\r\n\r\nmia,\r\n")
    assert [line.strip() for line in message.splitlines()] == [
        f"{tmp_path / 'ratings.csv'} has 4 faults:",
        "line 6: the rating 'fine' isn't a finite number",
        "line 8: the item is empty",
        "line 9: the rating 'NaN' isn't a finite number",
        "line 10: there are more than 4 cells",
        "One pair belongs on each row. Quote any cell that holds the separator. "
        "Say --unrated-as-seen to load such rows as seen.",
        f"{tmp_path / 'trust.csv'}, line 3: the trustee is empty.",
    ]


def test_a_fault_far_down_a_long_file_is_found(tmp_path):
    text = CLEAN + "\n" + BODY * 100_000 + "raj,up,4,5,6,7\n"
    assert "line 300006: there are more than 3 cells" in refusal(tmp_path, ratings=text)


def test_many_faults_are_counted(tmp_path):
    assert refusal(tmp_path, ratings=CLEAN + "a,b,c\n" * 25).endswith("and 15 more")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN + 'raj,"up,4\nzoe,"up",3\n', "line 5: a quote opens"),
        (CLEAN + 'raj,"up,4\n', "line 5: a quote opens"),
        ('{"user": 1, "item": 2}\n\n{"user": \n', "line 3: this isn't one whole JSON object"),
        ('# note\n{"user": 1, "item": 2}', "line 1: this isn't one whole JSON object"),
        ('[{"user": 1,\n"item"}]', "line 2: this isn't valid JSON"),
        ('{"user": 1, "item": 2, "rating": "\\ud83d"}', "half of a character"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'"),
        (zipped({"xl/workbook.xml": "?"}), "damaged Excel"),
        (FRAME.to_parquet()[:-9], "damaged Parquet"),
        (workbook(a=FRAME, b=FRAME), "--sheet"),
        ("%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 4\n", "a Matrix Market file"),
        (matlab({"rating": [[1, 2, 4]]}), "a MATLAB .mat file"),
        ("7 1 2 3 4 5 6\n8 2 3\n9 1 4 5 6\n10 2 6\n", "One pair belongs on each row"),
        ("user,item\nmia,up\0\n", "line 2: a zero byte"),
        (b"\xd0\xcf\x11\xe0", ".xlsx"),
        (FRAME.assign(rating=[1, None, 2]), "The ratings frame, position 1: the rating is empty"),
        ([("mia", "up", 5)], "a path or a DataFrame"),
        (CLEAN + "x" * (limits.ID_CHARACTERS + 1) + ",up,4", "line 5: the user has 1,001 characters"),
        ("1," * limits.COLUMNS, "columns, and the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_unusable_content_is_refused_with_its_cause(tmp_path, content, cause):
    assert cause in refusal(tmp_path, ratings=content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000)
    assert "limit of 1,000 bytes" in refusal(tmp_path, ratings=pack(BODY.encode() * 100))


def test_missing_files_and_bad_options_are_named(tmp_path):
    assert "No such file" in refusal(tmp_path, ratings=tmp_path / "absent.csv")
    assert "directory" in refusal(tmp_path, ratings=tmp_path)
    bad = {
        "encoding": "klingon",
        "decimal": ";",
        "separator": '"',
        "quoting": "x",
        "trust_scale": 0,
        "rating_scale": (5, 1),
    }
    for option, value in bad.items():
        assert f"--{option.replace('_', '-')}" in refusal(tmp_path, ratings=CLEAN, **{option: value})
    assert "no option 'sep'" in refusal(tmp_path, ratings=CLEAN, sep=",")


def test_pairs_keep_their_order_and_repeats(tmp_path):
    for text in ["rating,item,user\n?,up,raj\n,heat,mia\n1,up,raj\n", "raj up 1\nmia heat 2\nraj up 3\n"]:
        pairs = read_pairs(written(tmp_path, "pairs", text))
        assert pairs.to_dict("list") == {"user": ["raj", "mia", "raj"], "item": ["up", "heat", "up"]}


def test_a_list_of_ids_has_one_on_each_line(tmp_path):
    assert read_ids(written(tmp_path, "ids", "\ufeff007\r\n\r\n Up, again \nNA")) == ["007", "Up, again", "NA"]


def test_the_widest_file_is_read_or_refused_briefly(tmp_path):
    extra = ",".join(f"c{number}" for number in range(limits.COLUMNS - 3))
    assert rows(read(tmp_path, ratings=f"user,item,rating,{extra}\nmia,up,5,{extra}\n").ratings) == [("mia", "up", 5)]
    message = refusal(tmp_path, ratings=f"mia,up,5,{extra}\n")
    assert "its 2,000 columns" in message
    assert len(message) < 1_000


def test_a_quote_in_a_tab_separated_file_may_be_text(tmp_path):
    titles = ['"Heat" and dust', "Up", '7" single']
    text = "id\ttitle\n" + "".join(f"{number}\t{title}\n" for number, title in enumerate(titles))
    assert read(tmp_path, items=text).items["title"].tolist() == titles
    titles.append("Two\nlines")
    quoted = pd.DataFrame({"title": titles}).rename_axis("id").to_csv(sep="\t")
    assert read(tmp_path, items=quoted).items["title"].tolist() == titles
