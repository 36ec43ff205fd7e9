import io
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wenmai import InputError
from wenmai.text import files

SIMPLIFIED = "今天天气很好，我们在河边散步。\r\n第二行\n"
TRADITIONAL = "今天天氣很好，我們在河邊散步。\r\n第二行\n"
SAVED = [
    (SIMPLIFIED, "utf-8", ""),
    (SIMPLIFIED, "utf-8", "\ufeff"),
    (SIMPLIFIED, "utf-16-le", "\ufeff"),
    (SIMPLIFIED, "utf-16-be", "\ufeff"),
    (SIMPLIFIED, "gbk", ""),
    (TRADITIONAL, "gbk", ""),
    (TRADITIONAL, "big5", ""),
    ("评选范围", "gbk", ""),
    ("WTO八", "gbk", ""),
    ("🎉\x07§¶𠮷", "utf-8", ""),
]


@pytest.mark.parametrize(("text", "encoding", "bom"), SAVED)
def test_a_file_reads_and_is_saved_back_as_it_was(text, encoding, bom):
    data = (bom + text).encode(encoding)
    decoded = files.decode(data, "f")
    assert decoded.text == text
    assert decoded.encode(text) == data


@pytest.mark.parametrize(("text", "encoding", "bom"), SAVED[:7])
@pytest.mark.parametrize("block", [61, 62, 63, 64])
def test_blocks_may_end_inside_a_character(text, encoding, bom, block):
    data = (bom + text * 9).encode(encoding)
    blocks = [data[at : at + block] for at in range(0, len(data), block)]
    assert "".join(files.decode_blocks(blocks, "f")) == text * 9


def test_a_long_ascii_start_does_not_decide_the_encoding(tmp_path):
    (tmp_path / "f").write_bytes(b"id\n" * 100_000 + SIMPLIFIED.encode("gbk"))
    assert list(files.read_lines(tmp_path / "f"))[-2:] == SIMPLIFIED.splitlines()


def test_a_change_of_encoding_names_its_line():
    with pytest.raises(InputError, match=r"^f:4: not utf-8"):
        list(files.decode_blocks([SIMPLIFIED.encode(), b"ok\n" + SIMPLIFIED.encode("gbk")], "f"))


def test_binary_data_is_refused():
    with pytest.raises(InputError, match="not text"):
        files.decode(b"\x89PNG\r\n\x1a\n\xff\xff\x00\x80\xff", "f")


@given(st.lists(st.text("a字\r\n\u2028", max_size=6), max_size=6))
def test_lines_are_the_same_however_the_text_is_cut(pieces):
    lines = [text + ending for group in files.whole_lines(pieces, "f") for text, ending in group]
    assert lines == io.StringIO("".join(pieces), newline="").readlines()


def test_replacing_keeps_the_old_file_until_the_new_is_whole(tmp_path):
    path = tmp_path / "f"
    path.write_bytes(b"old")
    path.chmod(0o640)
    with pytest.raises(KeyboardInterrupt), files.replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [b"old"]
    with files.replacing(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o640)
