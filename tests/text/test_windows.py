from hypothesis import given
from hypothesis import strategies as st

from wenmai.text.windows import sentences, windows


@given(st.text("字字字字字字字字a。！”\n\r ", max_size=300), st.integers(8, 40), st.integers(0, 60))
def test_every_character_but_a_line_break_is_owned_once(text, longest, join_up_to):
    found = list(windows(text, longest=longest, join_up_to=join_up_to))
    owned = [at for window in found for at in range(window.own_start, window.own_end)]
    assert owned == [at for at, character in enumerate(text) if character not in "\r\n"]
    for start, end, own_start, own_end in found:
        assert start <= own_start < own_end <= end <= start + longest


def test_a_sentence_keeps_its_closing_quote():
    text = "他说：“好！”我走了。再见\n下一行"
    assert [text[a:b] for a, b in sentences(text)] == ["他说：“好！”", "我走了。", "再见", "下一行"]
    assert [text[a:b] for a, b in sentences(text, join_up_to=8)] == ["他说：“好！”", "我走了。再见", "下一行"]


def test_text_with_no_sentence_end_gets_context_on_both_sides():
    _, middle, _ = windows("字" * 150, longest=80)
    assert middle == (40, 110, 50, 100)
