"""`wenmai predict` on folders and Parquet, in one process."""

import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from predicting import csv_rows, run  # noqa: F401

from wenmai import InputError


@pytest.fixture
def folder(tmp_path):
    files = {
        "a.jsonl": '{"id": 1, "text": "好评如潮"}\n'.encode(),
        "b.CSV": "编号,内容\r\n007,差评不断\r\n".encode("gb18030"),
        "c.txt": "一般一般\n".encode("utf-16"),
        "d.jsonl": b"",
        "README.md": b"Not data.",
        "_SUCCESS": b"",
        ".a.jsonl.crc": b"\0",
        "_temporary/e.jsonl": b"{",
    }
    for name, content in files.items():
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    (tmp_path / "in/日=2").mkdir()
    pq.write_table(pa.table({"text": ["还行还行", None]}), tmp_path / "in/日=2/f.parquet")
    return tmp_path / "in"


def labels(records):
    return [record["prediction"] and record["prediction"]["label"] for record in records]


def names_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def test_a_folder_is_read_in_order_and_says_what_it_left_out(run, folder, tmp_path):
    records = run("classify", "in", None)
    assert labels(records) == ["好评", "差评", "一般", "还行", None]
    assert run.stderr == "in: left out 1 of its files, of other kinds, such as README.md.\n"
    run("classify", "in", None, "--out", "all.jsonl")
    assert list(map(json.loads, (tmp_path / "all.jsonl").read_bytes().splitlines())) == records


def test_each_file_is_saved_as_it_would_be_alone(run, folder, tmp_path):
    run("classify", "in", None, "--out", "out")
    saved = ["a.jsonl", "b.CSV", "c.jsonl", "d.jsonl", "日=2/f.parquet"]
    assert names_in(tmp_path / "out") == saved
    for name in saved:
        alone = tmp_path / f"alone.{name.split('.')[1]}"
        run("classify", f"in/{name.replace('c.jsonl', 'c.txt')}", None, "--out", alone.name)
        assert alone.read_bytes() == (tmp_path / "out" / name).read_bytes()


@pytest.mark.parametrize("task", ["classify", "correct", "tag", "generate"])
def test_every_parquet_file_gets_one_type_of_result(run, folder, tmp_path, task):
    run(task, "in", None, "--out", "out", "--format", "parquet")
    tables = [
        pq.read_table(path, partitioning=None) for path in sorted((tmp_path / "out").rglob("*.parquet"))
    ]
    assert len(tables) == 5 and len({table.schema.field("prediction").type for table in tables}) == 1
    rows = [row for table in tables for row in table.to_pylist(maps_as_pydicts="strict")]
    assert rows == run(task, "in", None)


def test_a_run_that_failed_is_finished_by_resume(run, folder, tmp_path):
    (folder / "a.jsonl").write_text(json.dumps({"text": "好" * 40_000}), "utf-8")  # more than is read ahead
    (folder / "c.txt").write_text("一般" * 40_000, "utf-8")
    (folder / "d.jsonl").write_text("{", "utf-8")
    with pytest.raises(InputError, match=r"d\.jsonl:1"):
        run("classify", "in", None, "--out", "out")
    assert names_in(tmp_path / "out") == ["a.jsonl", "b.CSV"]
    (folder / "d.jsonl").unlink()
    (tmp_path / "out/a.jsonl").write_bytes(b"kept")
    with pytest.raises(InputError, match="not empty"):
        run("classify", "in", None, "--out", "out")
    run("classify", "in", None, "--out", "out", "--resume")
    assert names_in(tmp_path / "out") == ["a.jsonl", "b.CSV", "c.jsonl", "日=2/f.parquet"]
    assert (tmp_path / "out/a.jsonl").read_bytes() == b"kept"


def test_the_parts_of_a_folder_take_the_same_column(run, tmp_path):
    (tmp_path / "in").mkdir()
    long, short = "这是一段长得多的话，一看就是正文", "短题"
    for name, row in [("1.csv", f"{long},{short}"), ("2.csv", f"{short},{long}")]:
        (tmp_path / "in" / name).write_text(f"left,right\n{row}\n", "utf-8")
    assert labels(run("classify", "in/2.csv", None)) == ["这是"]
    assert labels(run("classify", "in", None)) == ["这是", "短题"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in", "--out", "in"], "in the folder being read"),
        (["in", "--out", "in/all.jsonl"], "in the folder being read"),
        (["in", "--out", "all.csv"], "Give --out a folder"),
        (["in", "--out", "out", "--format", "avro"], "--format takes"),
        (["in/a.jsonl", "--resume"], "for a folder"),
        (["in", "--out", "out"], "would both be saved as"),
        (["in/empty"], "has no file named"),
        (["in", "--beams", "2"], "--beams is for generators"),
    ],
)
def test_what_would_lose_data_or_do_nothing_is_refused(run, folder, tmp_path, arguments, message):
    (folder / "A.txt").write_bytes(b"")
    (folder / "empty").mkdir()
    with pytest.raises(InputError, match=message):
        run("classify", arguments[0], None, *arguments[1:])
    assert list(tmp_path.iterdir()) == [folder]


@pytest.fixture
def typed(tmp_path):
    count = 5_000  # several batches, and row groups that end inside them
    columns = {
        "id": pa.array([2**62 + 1, None] * (count // 2)),
        "评论": pa.array(
            [None if n % 7 == 1 else f"{n % 100:02}号房间" for n in range(count)]
        ).dictionary_encode(),
        "at": pa.array([10**18 + 1] * count, pa.timestamp("ns")),
        "day": [date(2024, 1, 31)] * count,
        "price": [Decimal("1.10")] * count,
        "words": [["这一列是词的列表", "比评论长得多", str(n)] for n in range(count)],
        "ratio": [float("inf")] * count,
        "raw": [b"\0\xff"] * count,
    }
    notes = {"owner": "me", "org.apache.spark.sql.parquet.row.metadata": "{}"}
    pq.write_table(pa.table(columns, metadata=notes), tmp_path / "a.parquet", row_group_size=1_500)
    return pq.read_table(tmp_path / "a.parquet")


def test_parquet_keeps_its_types_and_nulls_even_in_place(run, tmp_path, typed):
    run("classify", "a.parquet", None, "--out", "a.parquet")
    saved = pq.read_table(tmp_path / "a.parquet")
    assert saved.schema.remove(8) == typed.schema and saved.schema.metadata == {b"owner": b"me"}
    assert saved.drop_columns(["prediction", "评论"]) == typed.drop_columns("评论")
    assert saved["评论"].to_pylist() == (texts := typed["评论"].to_pylist())
    assert labels(saved.select(["prediction"]).to_pylist()) == [text and text[:2] for text in texts]
    with pytest.raises(InputError, match="overwrite the field 'prediction'"):
        run("classify", "a.parquet", None, "--out", "a.parquet")


def test_parquet_becomes_json_and_csv(run, tmp_path, typed):
    first, second, *_ = run("classify", "a.parquet", None)
    assert {**first, "words": None, "prediction": None} == {
        "id": 2**62 + 1,
        "评论": "00号房间",
        "at": "2001-09-09 01:46:40.000000001",
        "day": "2024-01-31",
        "price": "1.10",
        "words": None,
        "ratio": "inf",
        "raw": "AP8=",
        "prediction": None,
    }
    assert labels([first, second]) == ["00", None]
    run("classify", "a.parquet", None, "--out", "b.csv")
    rows = csv_rows(tmp_path / "b.csv")
    assert [row[-2:] for row in rows[:3]] == [["label", "score"], ["00", "0.75"], ["", ""]]
    assert len(rows) == 5_001


def test_json_fields_keep_every_digit_in_parquet(run, tmp_path):
    records = [
        {"text": "好", "n": 1, "x": 1, "big": 2**64, "any": 1},
        {"text": "差", "x": 0.5, "any": ["甲"]},
    ]
    run("classify", "a.jsonl", "\n".join(map(json.dumps, records)), "--out", "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet").drop_columns("prediction").to_pydict() == {
        "text": ["好", "差"],
        "n": [1, None],
        "x": [1.0, 0.5],
        "big": [str(2**64), None],
        "any": ["1", '["甲"]'],
    }
    with pytest.raises(InputError, match="surrogate"):
        run("classify", "a.jsonl", '{"text": "\\ud83d"}', "--out", "b.parquet")


def test_bad_parquet_gets_one_line(run, tmp_path, typed):
    with pytest.raises(InputError, match="'id' holds int64, not text"):
        run("classify", "a.parquet", None, "--text", "id")
    whole = (tmp_path / "a.parquet").read_bytes()
    for content in (whole[:-100], b"", whole[:20] + bytes(5_000) + whole[5_020:]):
        (tmp_path / "a.parquet").write_bytes(content)
        with pytest.raises(InputError, match=r"^a\.parquet: can't read it as Parquet \(.*\)\. Copy"):
            run("classify", "a.parquet", None)


def test_a_generator_reads_the_column_that_training_would(run):
    [record] = run("generate", "a.csv", "标题,摘要\n一个比摘要还要长得多的标题,摘要很短\n", "--beams", "1")
    assert record["prediction"] == "短很要摘"
