import pytest
from documents.samples import prose
from hypothesis import given, settings
from hypothesis import strategies as st

from wenmai.documents.prose import HIDDEN, Fragment, join, spliced
from wenmai.tasks.correct.results import Edit, apply_edits

PIECES = {"心": "心", "情好": "情好", "😀": "😀", "，": "，", "<b>": "", "&amp;": "&"}


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from(list(PIECES)), min_size=1), st.text("甲乙", max_size=4), st.data())
def test_an_edit_changes_its_text_and_no_markup(pieces, new, data):
    source, fragments = "", []
    for piece in ["始", *pieces]:
        fragments.append(Fragment(len(source), len(source) + len(piece), PIECES.get(piece, piece)))
        source += piece
    passage = join(fragments)
    start, end = sorted(data.draw(st.integers(0, len(passage.text))) for _ in range(2))
    edit = Edit(start, end, passage.text[start:end], new, 1, "other")
    result = spliced(source, passage.splices(edit))
    assert result.count("<b>") == source.count("<b>")
    assert result.replace("<b>", "").replace("&amp;", "&") == apply_edits(passage.text, [edit])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("见https://example.com了解更多", f"见{HIDDEN}了解更多"),
        ("见 https://zh.example.org/wiki/新情?q=新情，再说", f"见 {HIDDEN}，再说"),
        ("见www.example.com。", f"见{HIDDEN}。"),
        ("写信到a.b@example.com即可", f"写信到{HIDDEN}即可"),
    ],
)
def test_addresses_are_not_prose(text, expected):
    assert prose(text, "a.txt") == [expected]
