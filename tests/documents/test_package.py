import tracemalloc
from contextlib import suppress

import pytest
from documents.samples import declaring, docx, fixed, paragraph, prose, read, unzipped, xlsx, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from wenmai.errors import InputError

GOOD = docx(paragraph("今天新情很好"))
MAIN = "word/document.xml"


def with_main(xml):
    return zipped(unzipped(GOOD) | {MAIN: xml})


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", b"", "not an Office file"),
        ("a.docx", GOOD[:-40], "not an Office file"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1", "password"),
        ("a.docx", xlsx(""), "not a Word document"),
        ("a.xlsx", GOOD, "no sheets"),
        ("a.docx", with_main("<a><b></a>"), "XML is damaged"),
        ("a.docx", with_main('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'), "DOCTYPE"),
        ("a.xlsx", xlsx("", "<si><t>今天<t>新</t>情</t></si>"), "a text has a tag in it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_a_message(name, data, cause):
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        read(data, name)


def test_a_part_larger_than_it_says_is_never_expanded():
    data = declaring(with_main(" " * 20_000_000), 100)
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        read(data, "a.docx")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_000_000


def test_offsets_hold_across_the_parser_chunks():
    data = docx(
        paragraph("😀新情", f'<w:bookmarkStart w:name="{"名>" * 50_000}"/>') + paragraph("新情") * 2000
    )
    assert prose(fixed(data, "a.docx"), "a.docx") == ["😀心情"] + ["心情"] * 2000


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(GOOD) - 1), st.integers(0, 255))
def test_a_damaged_byte_gives_the_right_text_or_a_message(at, byte):
    with suppress(InputError):
        assert prose(fixed(GOOD[:at] + bytes([byte]) + GOOD[at + 1 :], "a.docx"), "a.docx") == [
            "今天心情很好"
        ]
