from pathlib import Path

import pytest

from wenmai.workflows.check.discovery import find_sources
from wenmai.workflows.check.settings import Projects


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        ".git/info/exclude": "mine.md",
        ".gitignore": "\ufeffbuild/\r\n*.csv\r\n!\r\n/top.md\r\n",
        "docs/.gitignore": "!kept.csv",
        "wenmai.toml": 'exclude = ["docs/old"]\nreplace-files = ["pairs.txt"]',
    }
    empty = "a.MD mine.md top.md code.py .hidden/a.md build/a.md pairs.txt wenmai-words.txt ~$a.docx"
    empty += " docs/top.md docs/kept.csv docs/lost.csv docs/old/a.md"
    for name, text in (files | dict.fromkeys(empty.split(), "")).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    Path("docs/loop").symlink_to(tmp_path)


def found(*paths, **options):
    return [source.name for source in find_sources(paths, Projects(), pytest.fail, **options)]


def test_a_folder_leaves_out_what_is_ignored_excluded_hidden_or_not_prose():
    assert found(".") == ["a.MD", "docs/kept.csv", "docs/top.md"]


def test_ignore_files_above_the_folder_count(monkeypatch):
    monkeypatch.chdir("docs")
    assert found(".") == ["kept.csv", "top.md"]


def test_what_is_named_is_checked_once():
    named = ["build", "top.md", "./top.md", "docs/loop/top.md", "docs/old/a.md", "~$a.docx", "pairs.txt"]
    assert found(*named) == ["build/a.md", "top.md", "docs/old/a.md"]
    assert found(*named, force_exclude=True) == ["build/a.md", "top.md"]
