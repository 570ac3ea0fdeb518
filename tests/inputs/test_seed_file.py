"""Seed lists as people save them."""

import csv
import gzip
import io
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import UsageError
from crawler.inputs.seed_file import read_seed_file
from crawler.inputs.text import SIZE_LIMIT, lines_of, read_text

A, B, C = URLS = ["https://example.org/docs/", "https://example.com/a", "https://example.net/Paris,_Texas"]


@pytest.fixture
def read(tmp_path):
    def read(content, column=None, name="seeds.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_seed_file(tmp_path / name, column))

    return read


def urls(seeds):
    return [seed.url for seed in seeds]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end_give_the_same_seeds(read, encoding, end):
    seeds = read(end.join(["# Café", A, "", f"\u00a0{B} ", C, ""]).encode(encoding))
    assert [(seed.line, seed.url) for seed in seeds] == [(2, A), (4, B), (5, C)]


@pytest.mark.parametrize(
    "content",
    [
        f'URL\n{A}\n{B}\n"{C}"',
        f"Sites to crawl\n\nWebsite\n{A}\n{B}\n{C}",
        f'name,url\nAlpha,{A}\n"Beta, Inc",{B}\nGamma,"{C}"',
        f"name;url\nAlpha;{A}\nBeta, Inc;{B}\nGamma;{C}",
        f"name\twhere\nAlpha\t{A}\nBeta\t{B}\nGamma\t{C}",
        f"name | url\nAlpha | {A}\nBeta | {B}\nGamma | {C}",
        f"sep=;\nname;url\nAlpha;{A}\nBeta;{B}\nGamma;{C}",
        f"Links;\nSaved 2024, by hand;\n;\nname;url\nAlpha;{A}\n;\nBeta;{B}\n# gone;{A}\nGamma;{C}\n;",
        f"Links from example.org\nname;url\nAlpha;{A}\nBeta;{B}\nGamma;{C}",
        f"example.org\nname;url\nAlpha;{A}\nBeta;{B}\nGamma;{C}",
        f"#;Adresse\n#1;{A}\n2;{B}\n#N/A;{C}",
        f";;\n;url;\n;{A};\n;{B};\n;{C};",
        f'url,notes\n{A},"two\n# lines, ""quoted"""\n{B}\n"{C}"',
        f'name,url\n"Best" site,{A}\n5" disks,{B}\nGamma, "{C}"',
        f"name;url\nAlpha;{A}\nname;url\nBeta;{B}\nGamma;{C}",
        f"name;home\nAlpha.com;{A}\nBeta.com;{B}\nGamma.com;{C}",
        f"logo;website\n{B};{A}\n{B};{B}\n{B};{C}",
        f"Alpha;{A}\nBeta;{B}\nGamma;{C}",
        f"{A};Alpha\n{B};Beta\n{C};Gamma",
        f"\t{A}\n\t{B}\n{C}",
        f"{A}\t\n{B}\t\n{C}\t",
    ],
)
def test_tables_give_the_same_seeds_as_the_clean_list(read, content):
    assert urls(read(content)) == URLS


@pytest.mark.parametrize(
    "lines",
    [
        [C],
        ["https://example.org/?both=https://example.com,https://example.net"],
        ["https://example.org/;lang=en"],
        [C, "https://example.org/map/@1.5,2.5,3z", "https://example.org/?ids=1,2"],
        [A, "https://example.org/?sites=example.com,example.net", "https://example.org/a;b|c"],
        [A, "https://example.org/img/,w_100"],
    ],
)
def test_a_separator_inside_a_plain_lists_url_stays_in_it(read, lines):
    assert urls(read("\n".join(lines), name="seeds.txt")) == lines


def test_a_title_with_a_comma_does_not_make_a_table(read):
    assert urls(read(f"Links, by topic\n{A}\n{B}\n{C}")) == [None, *URLS]
    assert urls(read(f"Towns, 2024\n{C}", name="seeds.txt")) == [None, C]


@pytest.mark.parametrize("row", [f'"{B}","Beta"', f"{B}, Beta", f"{B},Beta Inc", f"1,{B}", f"{B}\tBeta"])
def test_a_table_needs_no_header_where_its_cells_are_clear(read, row):
    assert urls(read(row)) == [B]


def test_a_row_carries_its_own_columns(read):
    (seed,) = read(f"Name,URL,,Name\nAlpha,{A},x,Beta")
    assert seed.columns == {"Name": "Alpha", "URL": A, "column 3": "x", "Name (4)": "Beta"}


def test_bad_rows_come_with_their_line_and_the_rest_go_on(read):
    seeds = read(f'name,url\nAlpha,htp://example.org\n"two\nlines",{A}\nBeta,\n"open,{B}\nGamma,{C}\n"Delta",{B}')
    assert [(seed.line, seed.url) for seed in seeds] == [(2, None), (3, A), (5, None), (6, None), (7, None), (8, B)]
    assert all(bool(seed.url) != bool(seed.problem) for seed in seeds)
    assert seeds[2].columns == {"name": "Beta", "url": ""}
    assert "more cells than the header" in seeds[4].problem


def test_a_bad_first_row_is_not_taken_for_a_header(read):
    assert urls(read(f"Alpha,htp://example.org\nBeta,{B}")) == [None, B]


@pytest.mark.parametrize("column", ["New  Place", "new place", "3"])
def test_the_column_can_be_named(read, column):
    assert urls(read(f"Moves\nname,old,New place\nAlpha,{A},{B}", column)) == [B]


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        (f"old,new\n{A},{B}", None, r'several columns: 1 \("old"\), 2 \("new"\).*--seed-column'),
        (f"{A},{B}", None, "several columns: 1, 2"),
        (f"name,url\nAlpha,{A}", "link", r'no column "link".*2 \("url"\)'),
        (f"name,url\nAlpha,{A}", "3", 'no column "3"'),
        (f"url,url\n{A},{B}", "url", "more than one column"),
        (f"{B},Beta\n{C}", None, "may or may not be part of its URL"),
        (f"{A}\nhttps://example.org/café".encode("cp1252"), None, "line 2: this is not UTF-8"),
        (A.encode("utf-16-le"), None, "UTF-16 with no byte-order mark"),
        (gzip.compress(A.encode()), None, "gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", None, "Excel workbook"),
        (b"{\\rtf1 https://example.org/}", None, "rich text"),
        (f'["{A}"]', None, "JSON"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause(read, content, column, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, column)


def test_a_column_number_settles_an_ambiguous_file(read):
    assert urls(read(f"{B},Beta", "1")) == [B]


def test_a_workbook_is_called_one(read):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    with pytest.raises(UsageError, match=r"spreadsheet workbook.*CSV"):
        read(data.getvalue())


def test_a_file_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(SIZE_LIMIT + 1)
    with pytest.raises(UsageError, match="limit of 500 MB"):
        read_seed_file(tmp_path / "huge")


def test_endless_input_is_refused():
    with pytest.raises(UsageError, match="limit of 5 MB"):
        read_text("/dev/zero", 5 * 10**6)


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"name,url\nAlpha,{A}".encode())))
    assert [(seed.source, seed.url) for seed in read_seed_file("-")] == [("standard input", A)]


@pytest.mark.parametrize(
    "content",
    [
        "name,url\nAlpha,https://ann:SECRET@example.org/",
        "name,url\nAlpha,ann:SECRET@example.org\nBeta,htp://ann:SECRET@example.org\nGamma,example.org",
        f"url,mirror\n{A},ftp://ann:SECRET@example.org/",
        f"url,user,password\n{A},ann,SECRET\n{A},ann,SECRET,more",
        f"url,notes\n{A},a\nhttps://ann:SECRET,SECRET@example.org/\nhttps://ann:SECRET,SECRET@example.org/,b",
        f"ftp://ann:SECRET@example.org/,url\nAlpha,{A}",
        "https://ann:SECRET,SECRET@example.org/",
        "https://ann:12,SECRET@example.org/",
    ],
)
def test_passwords_stay_out_of_what_is_stored(read, content):
    seeds = read(content)
    assert any(urls(seeds))
    assert "SECRET" not in repr([(seed.text, seed.url, seed.columns, seed.problem) for seed in seeds])


def test_a_long_text_splits_into_the_same_lines():
    text = "".join(f"{number}\n" for number in range(400_000))
    assert list(lines_of(text)) == text.split("\n")


NOTES = st.text(' ,;|\t"\nab', max_size=8)


@given(
    st.lists(st.tuples(NOTES, st.sampled_from(URLS), NOTES), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with open(path, "w", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([("name", "url", "notes"), *rows])
    seeds = [(seed.url, seed.columns["notes"]) for seed in read_seed_file(path)]
    assert seeds == [(url, notes.strip(" \t")) for _, url, notes in rows]
