from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wenmai.text.alignment import changes


@given(st.text("甲乙丙丁", max_size=14), st.text("甲乙丙丁", max_size=14))
def test_the_changes_make_the_target(source, target):
    for start, end, new in reversed(changes(source, target)):
        source = source[:start] + new + source[end:]
    assert source == target


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("去园公玩", "去公园玩", [(1, 2, "公"), (2, 3, "园")]),
        ("图书书馆", "图书馆", [(2, 3, "")]),
        ("师范大，好", "师范大学，好", [(3, 3, "学")]),
        ("我们们明天下午去图馆", "我们明天下午去图书馆", [(2, 3, ""), (9, 9, "书")]),
    ],
)
def test_each_kind_of_error_is_labelled_at_its_place(source, target, expected):
    assert changes(source, target) == expected


def test_a_long_pair_is_aligned_past_a_long_gap():
    target = "".join(Random(0).choices("的一是在不了有和人这中大为上个国我以要他", k=9_000))
    source = f"{target[:50]}错{target[51:4000]}{target[4400:8000]}多{target[8000:]}"
    found = changes(source, target)
    assert (found[0], found[-1]) == ((50, 51, target[50]), (7600, 7601, ""))
    assert sum(len(new) for _, _, new in found[1:-1]) == 400
