"""Text that is not UTF-8."""

import pytest

from tests.support.calls import post_table, predict, refused, train
from tests.support.reading import cells, read, refusal


def text_of(name, *levels):
    return f"{name};y\n" + "".join(f"{level};{at}\n" for at, level in enumerate(levels * 2))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gb18030", "区域 浦东 闵行"),
        ("gb18030", "sex 男 女"),
        ("cp932", "地域 東京 大阪"),
        ("cp1251", "район Центр Север"),
        ("cp1250", "metraż Łódź Poznań"),
        ("cp1250", "město Plzeň Brno"),
        *(
            ("cp1252", words)
            for words in ("Price(£) a b", "µg/m³ a b", "ville Genève Liège", "año Coruña León", "nº naïve b")
        ),
    ],
)
def test_a_legacy_encoding_is_found_and_named(encoding, words):
    text = text_of(*words.split())
    table = read(text.encode(encoding))
    assert table.frame.to_dict(as_series=False) == cells(text)
    assert [note.code for note in table.notes if encoding in note.message] == ["encoding"]


@pytest.mark.parametrize("encoding", ["koi8-r", "cp866", "utf-16-le"])
def test_the_option_settles_it(encoding):
    text = text_of("район", "Центр", "Север")
    assert cells(text.encode(encoding), encoding=encoding) == cells(text)


def test_valid_utf8_is_utf8_whatever_legacy_encoding_is_given():
    assert cells("é\n1\n", encoding="cp1251") == {"é": [1]}


@pytest.mark.parametrize("stray", [b"Lyon\xff", b"Z\xc3\xbcrich\xa0"])
def test_a_stray_byte_in_utf8_is_refused_with_its_line(stray):
    error = refusal(read, text_of("town", "Zürich", "Pau").encode() + stray + b";5\n")
    assert (error.code, error.errors[0].line, error.options) == ("invalid_encoding", 6, ["encoding"])


def test_a_version_remembers_its_encoding(api, name):
    level = "Юг"
    data = "zone;y\n" + f"{level};10\nnorth;20\n" * 6
    train(api, name, data.encode("cp866"), target="y", encoding="cp866", algorithm="linear", folds=0)
    for sent in (f"zone\n{level}\n".encode("cp866"), f"zone\n{level}\n".encode(), [{"zone": level}]):
        assert predict(api, name, sent)["predictions"] == [pytest.approx(10)]


@pytest.mark.parametrize("encoding", ["latin-99", "zlib", "punycode", "\0"])
def test_what_is_no_encoding_of_text_is_refused(api, encoding):
    refused(post_table(api, "/datasets", b"x\n1\n", encoding=encoding), 422)
