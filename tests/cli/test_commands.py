import json
import os
import subprocess
import sys

import pytest


def json_lines(data):
    return [json.loads(line) for line in data.splitlines()]


def test_correct_prints_each_argument(command):
    done = command("correct", "今天新情很好", "先装派森", "--replace", "派森=Python")
    assert (done.stdout.decode(), done.stderr) == ("今天心情很好\n先装Python\n", b"")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_correct_keeps_line_ends_and_spaces(command, encoding):
    text = "  今天新情很好\r\n\r\n\tok\r我们以经到了"
    assert command("correct", stdin=text.encode(encoding)).stdout.decode() == text.replace(
        "新", "心"
    ).replace("以", "已")


def test_empty_input_gives_empty_output(command):
    for arguments in (["correct"], ["predict", "corrector", "-"]):
        done = command(*arguments)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_correct_answers_a_line_before_the_next_arrives():
    program = [sys.executable, "-m", "wenmai", "correct", "--json"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write("今天新情很好\n".encode())
        process.stdin.flush()
        answer = json.loads(process.stdout.readline())
    assert (answer["source"], answer["text"], answer["edits"][0]["start"]) == (
        "今天新情很好",
        "今天心情很好",
        2,
    )


def test_word_list_files(command, tmp_path):
    (tmp_path / "keep").write_text("新情\n", "utf-8")
    (tmp_path / "swap").write_text("偶 我 100\n", "utf-8")
    done = command(
        "correct", "偶今天新情很好", "--protect-file", tmp_path / "keep", "--replace-file", tmp_path / "swap"
    )
    assert done.stdout.decode() == "我今天新情很好\n"


def test_predict_passes_other_fields_through(command):
    records = [{"id": 7, "Text": "今天新情很好", "tags": ["\ud800"]}, {"id": 8, "Text": ""}]
    done = command("predict", "corrector", "-", stdin="\n".join(map(json.dumps, records)).encode())
    rows = json_lines(done.stdout)
    assert [row.pop("prediction")["text"] for row in rows] == ["今天心情很好", ""]
    assert rows == records


def test_predict_leaves_its_output_file_alone_after_bad_input(command, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "好"}\n{"body": "好"}\n', "utf-8")
    (tmp_path / "out").write_text("earlier")
    done = command("predict", "corrector", tmp_path / "in.jsonl", "--out", tmp_path / "out")
    assert (done.returncode, (tmp_path / "out").read_text()) == (2, "earlier")
    assert b"in.jsonl:2: expected a field named text" in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress(tmp_path):
    (tmp_path / "in.txt").write_text("今天新情很好\n\n好\n", "utf-8")
    screen, terminal = os.openpty()
    program = [
        sys.executable,
        "-m",
        "wenmai",
        "predict",
        "corrector",
        tmp_path / "in.txt",
        "--out",
        tmp_path / "out",
    ]
    subprocess.run(program, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    os.close(terminal)
    assert b"100%" in os.read(screen, 1 << 16)
    os.close(screen)
    assert [row["prediction"]["text"] for row in json_lines((tmp_path / "out").read_bytes())] == [
        "今天心情很好",
        "",
        "好",
    ]


def test_evaluate(command, tmp_path):
    (tmp_path / "a.tsv").write_text("今天新情很好\t今天心情很好\n你好\t你好\n他来了\t她来了\n", "utf-8")
    assert json.loads(command("evaluate", "corrector", tmp_path / "a.tsv", "--json").stdout)["f1"] == 66.67
    table = command("evaluate", "corrector", tmp_path / "a.tsv").stdout.decode()
    assert table.startswith("Strict sentence F1: 66.7 (3 sentences)")
    assert "Clean sentences changed: 0.00% of 1" in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["correct", "好", "--model", "absent"], "absent: no such model"),
        (["correct", "好", "--replace", "words.txt"], "use --replace-file"),
        (["predict", "corrector", "absent.txt"], "absent.txt: No such file"),
        (["evaluate", "corrector", "."], "Check the path"),
        (["train", "dance", "a.tsv", "--out", "m"], "no task 'dance'"),
        (["train", "correct", "a.tsv", "--out", "m", "--arch", "lstm"], "'mlm' or 'mdcspell'"),
    ],
)
def test_a_mistake_gets_one_line(command, arguments, message):
    done = command(*arguments)
    [line] = done.stderr.decode().splitlines()
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in line
