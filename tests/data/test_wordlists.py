import pytest

from wenmai import InputError
from wenmai.data.wordlists import read_protected, read_replacements


def test_pycorrectors_confusion_file_and_other_separators(tmp_path):
    lines = ["# 注释", "iPhonex iPhoneX 100", "", "派森\tPython 3", "偶,我", "因该 -> 应该", "买 买"]
    (tmp_path / "f").write_bytes("\r\n".join(lines).encode("gbk"))
    expected = {"iPhonex": "iPhoneX", "派森": "Python 3", "偶": "我", "因该": "应该", "买": "买"}
    assert read_replacements(tmp_path / "f") == expected


def test_an_entry_with_one_side_names_its_line(tmp_path):
    (tmp_path / "f").write_text("偶 我\n派森\n", "utf-8")
    with pytest.raises(InputError, match=r"f:2: expected a wrong word and its replacement"):
        read_replacements(tmp_path / "f")


def test_protected_words(tmp_path):
    (tmp_path / "f").write_text("# 人名\n清禾里 \n\n邝志珩 100 nr\nMacBook Air\n", "utf-8-sig")
    assert read_protected(tmp_path / "f") == ["清禾里", "邝志珩", "MacBook Air"]


def test_a_spreadsheets_header_is_not_a_replacement(tmp_path):
    (tmp_path / "f").write_text("错误,正确\n因该,应该\n", "utf-8-sig")
    assert read_replacements(tmp_path / "f") == {"因该": "应该"}


@pytest.mark.parametrize(
    "text",
    [
        '术语表 第一版,,\n,,\n备注,正确,错误\n语言,Python,派森\n,,\n,"Hello, world",哈啰\n',
        'sep=;\n"派森";"Python";3\n哈啰; Hello, world;\n',
    ],
)
def test_replacements_as_a_spreadsheet_saves_them(tmp_path, text):
    (tmp_path / "f.csv").write_text(text, "gbk")
    assert read_replacements(tmp_path / "f.csv") == {"派森": "Python", "哈啰": "Hello, world"}


def test_a_header_gives_the_order_and_an_empty_cell_deletes_nothing(tmp_path):
    (tmp_path / "f").write_text("right wrong\n应该 因该\n", "utf-8")
    assert read_replacements(tmp_path / "f") == {"因该": "应该"}
    (tmp_path / "f.csv").write_text("wrong,right,note\n因该,,待定\n", "utf-8")
    with pytest.raises(InputError, match=r"f\.csv:2: expected a wrong word"):
        read_replacements(tmp_path / "f.csv")


def test_protected_words_are_a_spreadsheets_first_column(tmp_path):
    (tmp_path / "f.csv").write_text('"清禾里","3.0",\n,,\n"A, B",人名,\n', "utf-8-sig")
    assert read_protected(tmp_path / "f.csv") == ["清禾里", "A, B"]
