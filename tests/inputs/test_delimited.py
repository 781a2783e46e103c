import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nbspark.errors import InputError
from nbspark.inputs import csv_parser, sources

CLEAN = 'label,text\na,"x, y"\nb,z\n'
NUMBERED = {"no_header": True, "label_col": "1", "text_col": "2"}


def values(rows):
    return [tuple(row.values())[:2] for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        'label,text\r\na,"x, y"\nb,z',
        "\ufeff" + CLEAN,
        "label;text\na;x, y\nb;z\n",
        "label\ttext\na\tx, y\nb\tz\n",
        '"label"\t"text"\n"a"\t"x, y"\n"b"\t"z"\n',
        'label, text\na, "x, y"\nb, z\n',
        '\n LABEL ,Text \n\na,"x, y"\n   \n,\nb,z\n,,,\n',
        'label,text,\na,"x, y",\nb,z\n',
        'label,text\na,"x, y",\nb,z,\n',
        "sep=|\nlabel|text\na|x, y\nb|z\n",
        "label,text\na,'x, y'\nb,z\n",
        gzip.compress(CLEAN.encode()),
    ],
)
def test_forms_of_one_table_need_no_flags(save, parse, content):
    assert values(parse(save("data.CSV", content))) == [("a", "x, y"), ("b", "z")]


@settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=100, derandomize=True
)
@given(st.lists(st.text(" a,;\t\r\n\"'\\\x85\u2028好"), min_size=1), st.sampled_from(",;"), st.integers(1, 40))
def test_reads_what_python_writes_wherever_a_block_ends(save, parse, monkeypatch, texts, delimiter, block):
    monkeypatch.setattr(sources, "BATCH_BYTES", block)
    monkeypatch.setattr(csv_parser, "MAX_FIELDS", 5)
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("label", "text"), *(("a", text) for text in texts)])
    assert [row["text"] for row in parse(save("data.csv", content.getvalue()), quote='"')] == texts


def test_quoted_line_end_and_doubled_quotes(save, parse):
    assert values(parse(save("a.csv", 'label,text\r\na,"say ""hi"",\nok"\r\n'))) == [("a", 'say "hi",\nok')]


def test_backslash_escapes_as_spark_writes_them(save, parse):
    path = save("a.csv", 'label,text\na,"say \\"hi\\" now"\n')
    with pytest.raises(InputError, match="--escape"):
        parse(path)
    assert values(parse(path, escape="\\")) == [("a", 'say "hi" now')]


@pytest.mark.parametrize("clean_lines", [0, 20_000])
def test_bare_quotes_between_tabs_stay_however_late(save, parse, clean_lines):
    texts = ["plain"] * clean_lines + ['"Hi" she said', '"open', '5" disk', 'close"', '"whole"']
    path = save("a.tsv", "".join(f"a\t{text}\n" for text in texts))
    assert [row["2"] for row in parse(path, **NUMBERED)] == texts


def test_bare_quote_opens_the_first_row(save, parse):
    assert values(parse(save("a.txt", '"open\ta\nplain\tb\n'), **NUMBERED)) == [('"open', "a"), ("plain", "b")]


def test_quoted_tsv(save, parse):
    assert values(parse(save("a.tsv", 'label\ttext\na\t"x\ny ""z"""\n'))) == [("a", 'x\ny "z"')]


def test_quotes_that_could_swallow_a_row_are_refused(save, parse):
    path = save("a.tsv", 'label\ttext\na\t"open\nb\tclose"\n')
    with pytest.raises(InputError, match="--quote none"):
        parse(path)
    assert len(parse(path, quote="none")) == 2
    assert len(parse(path, quote='"')) == 1


def test_single_quotes_and_semicolons_with_no_header(save, parse):
    path = save("a.csv", "Web;'Ja; \"neu\", gut'\nSport;geht's, so, weiter\nWeb;'it''s; so'\n")
    assert [row["2"] for row in parse(path, **NUMBERED)] == ['Ja; "neu", gut', "geht's, so, weiter", "it's; so"]


def test_two_possible_delimiters(save, parse):
    with pytest.raises(InputError, match="--delimiter"):
        parse(save("a.csv", "a;x, y\nb;z, w\n"), **NUMBERED)
    assert values(parse(save("a.txt", "a\tx, y, z\nb\tu, v, w\n"), **NUMBERED))[0] == ("a", "x, y, z")


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("b,x,y", "has 3 fields"),
        ("b", "has 1 field "),
        ('b,"open', "never closed"),
        ('b,"open\nc,"next"', "unclosed"),
        ("label,text", "repeats the header"),
    ],
)
def test_malformed_row_is_shown_with_its_file_and_line(save, parse, row, problem):
    with pytest.raises(InputError, match=rf"Line 4 of .*a\.csv .*{problem}.*{row.split()[0]}.*--skip-bad-rows"):
        parse(save("a.csv", f'label,text\na,"x\ny"\n{row}\nz,end\n'))


def test_a_stray_quote_costs_only_its_own_row(save, parse, bad_lines):
    path = save("a.csv", 'label,text\na,"open\nb,x\nc,"y"\nd,"last\ne,z\n')
    assert bad_lines(path) == [2, 5]
    assert [row["label"] for row in parse(path, skip_bad_rows="bad")] == ["b", "c", "e"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block", [1, 7, 1000])
def test_bad_rows_have_their_own_line_numbers_wherever_a_block_ends(save, bad_lines, monkeypatch, ending, block):
    monkeypatch.setattr(sources, "BATCH_BYTES", block)
    lines = ["\ufeffsep=,", "label,text", 'a,"x', 'y"', "b", "", "c,z", "\ufefflabel,text", "d,1,2"]
    assert bad_lines(save("a.csv", ending.join(lines))) == [5, 8, 9]


def test_a_quote_is_not_followed_past_the_limit(save, parse, bad_lines, monkeypatch):
    monkeypatch.setattr(sources, "BATCH_BYTES", 50)
    monkeypatch.setattr(sources, "MAX_ROW_BYTES", 200)
    path = save("a.csv", 'label,text\na,"open\n' + "b,x\n" * 500)
    with pytest.raises(InputError, match=r"Line 2 .*not closed within"):
        parse(path)
    assert (bad_lines(path), len(parse(path, skip_bad_rows="bad"))) == ([2], 500)


def test_escapes_with_no_quotes(save, parse):
    path = save("a.csv", "label,text\na,x\\, y\\\nz \\\\ \\n\n")
    assert values(parse(path, quote="none", escape="\\")) == [("a", "x, y\nz \\ \\n")]


def test_messages_escape_control_characters(save, parse):
    for content in ("label,text\na,\x1b[2J,b\n", "\x1b[2J,b\n"):
        with pytest.raises(InputError) as refusal:
            parse(save("a.csv", content))
        assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    "title", ["Report\n\n", "Report,\n", "# a, b\n# c\n", 'The "best", of, 2024\n', "Day,Monday\n\n"]
)
def test_title_above_the_header(save, parse, title):
    path = save("a.csv", title + CLEAN)
    assert values(parse(path)) == values(parse(path, skip_rows=title.count("\n"))) == [("a", "x, y"), ("b", "z")]


def test_headings_of_groups_above_the_header(save, parse):
    assert parse(save("a.csv", "Who,,What\nid,text,label\n1,x,a\n")) == [{"id": "1", "text": "x", "label": "a"}]


def test_rows_above_the_header_that_could_be_data(save, parse):
    with pytest.raises(InputError, match=r"c, w.*--skip-rows 1"):
        parse(save("a.csv", "c,w\n" + CLEAN))


def test_title_above_rows_with_no_header(save, parse):
    with pytest.raises(InputError, match=r"Report.*--skip-rows"):
        parse(save("a.csv", "Report\na,x\nb,y\n"), **NUMBERED)


def test_missing_header_names_the_flags(save, parse):
    with pytest.raises(InputError, match=r"has: ham, hello\. Set --text-col.*--no-header"):
        parse(save("a.tsv", "ham\thello\n"))


def test_repeated_and_unnamed_columns(save, parse):
    assert list(parse(save("a.csv", ",id,ID,label,text,\n0,1,2,a,x,\n"))[0]) == [
        *("column_1", "id", "ID_2", "label", "text", "column_6")
    ]
    with pytest.raises(InputError, match="2 columns named 'text'"):
        parse(save("b.csv", "label,text,text\na,x,y\n"))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("gb18030", "誠東"), ("big5", "許功蓋"), ("shift-jis", "表ソ"), ("cp1252", "é€"), ("utf-16", "上\u0a0a")],
)
def test_encodings_are_named_never_guessed(save, parse, encoding, text):
    path = save("a.csv", f"label,text\na,{text}\n".encode(encoding))
    assert values(parse(path, encoding=encoding)) == [("a", text)]
    with pytest.raises(InputError, match=r"a\.csv .*--encoding"):
        parse(path)


def test_bad_bytes_far_into_a_file(save, parse):
    with pytest.raises(InputError, match="--encoding"):
        parse(save("a.csv", b"label,text\n" + b"a,x\n" * 50_000 + b"b,\xff\n"), skip_bad_rows="bad")


def test_marked_utf8_is_not_read_in_another_encoding(save, parse):
    with pytest.raises(InputError, match="marked as UTF-8"):
        parse(save("a.csv", "\ufeffid,label,text\n1,a,é\n"), encoding="cp1252")


def test_replacement_character_is_valid_text(save, parse):
    assert values(parse(save("a.csv", "label,text\na,\ufffd\n"))) == [("a", "\ufffd")]


def test_truncated_gzip(save, parse):
    with pytest.raises(InputError, match=r"a\.csv\.gz is a damaged"):
        parse(save("a.csv.gz", gzip.compress(CLEAN.encode())[:-6]))


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_document_longer_than_many_blocks(save, parse, delimiter):
    text = "some words\n" * 1_000_000
    assert values(parse(save("a.csv", f'label{delimiter}text\na{delimiter}"{text}"\n'))) == [("a", text)]


@pytest.mark.parametrize("options", [{"encoding": "hex"}, {"quote": "::"}, {"delimiter": ";", "quote": ";"}])
def test_impossible_settings(save, parse, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        parse(save("a.csv", CLEAN), **options)
