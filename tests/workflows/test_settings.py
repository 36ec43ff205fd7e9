import pytest

from wenmai.errors import InputError
from wenmai.workflows.check.settings import Projects


def test_the_nearest_settings_hold(tmp_path):
    for name, text in {
        "pyproject.toml": "[tool.wenmai]\nthreshold = 0.7",
        "a/pyproject.toml": "[tool.ruff]",
        "b/wenmai.toml": "threshold = 1",
        "b/pyproject.toml": "[tool.wenmai]\nthreshold = 0.2",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    thresholds = [Projects().of(tmp_path / name).settings.threshold for name in ("a", "b/deep")]
    assert thresholds == [0.7, 1]
    assert Projects(tmp_path / "b/pyproject.toml").of(tmp_path).settings.threshold == 0.2


def test_word_lists_are_found_beside_the_settings(tmp_path):
    settings = (
        'protect = ["甲"]\r\nprotect-files = ["p.txt"]\r\nreplace-files = ["r.txt"]\r\nreplace."丁" = "己"'
    )
    (tmp_path / "wenmai.toml").write_bytes(settings.encode("utf-8-sig"))
    for name, text in {"p.txt": "乙", "wenmai-words.txt": "丙", "r.txt": "丁 戊\n庚 辛"}.items():
        (tmp_path / name).write_bytes(text.encode())
    project = Projects().of(tmp_path)
    assert (project.protected(), project.replacements()) == (["甲", "乙", "丙"], {"丁": "己", "庚": "辛"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold = 1", "treshold: no such setting.*threshold"),
        ("threshold = 2", "threshold: .*less than"),
        ('word-list = "a\\u0000"', "word-list: "),
        ('protect = "甲"', "protect: .*list"),
        ("[replace]\n派森 = 'Python'", "line 2.*quotes"),
    ],
)
def test_bad_settings_get_a_message(tmp_path, text, cause):
    (tmp_path / "wenmai.toml").write_bytes(text.encode())
    with pytest.raises(InputError, match=f"wenmai.toml: .*{cause}"):
        Projects().of(tmp_path)


def test_a_remembered_word_is_saved_as_the_list_is(tmp_path):
    words = tmp_path / "wenmai-words.txt"
    words.write_bytes("我们的词表\r\n清禾里".encode("gbk"))
    Projects().of(tmp_path).remember("天新情")
    assert words.read_bytes() == "我们的词表\r\n清禾里\r\n天新情\r\n".encode("gbk")
