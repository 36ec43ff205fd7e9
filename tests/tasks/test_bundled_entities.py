import json
from pathlib import Path

import pytest

import wenmai

CASES = [
    json.loads(line) for line in Path(__file__).with_name("tag_cases.jsonl").read_text("utf-8").splitlines()
]


@pytest.fixture(scope="module")
def tagger():
    return wenmai.load("entities")


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_awkward_text_gives_the_right_spans(tagger, case):
    [found] = tagger.predict([case["input"]])
    assert [{name: getattr(each, name) for name in case["expected"][0]} for each in found] == case["expected"]


@pytest.mark.parametrize("filler", ["今天的天气很好", "今天的天气很好，"])
def test_an_entity_is_found_wherever_the_windows_fall(tagger, filler):
    texts = [(filler * 40)[-lead:] + "他毕业于复旦大学" + filler * 20 for lead in range(56, 136)]
    for text, found in zip(texts, tagger.predict(texts), strict=True):
        assert [(each.start, each.text) for each in found] == [(text.index("复"), "复旦大学")]


def test_a_result_does_not_depend_on_the_other_texts(tagger):
    texts = [case["input"] for case in CASES]
    spans = [[(each.start, each.end, each.label) for each in found] for found in tagger.predict(texts)]
    assert spans == [
        [(each.start, each.end, each.label) for each in tagger.predict([text])[0]] for text in texts
    ]


def test_text_with_no_token_has_no_entity(tagger):
    assert tagger.predict(["", " \n", "\0"]) == [[], [], []]


def test_predict_writes_entities_that_training_reads_back(command, tmp_path):
    out = tmp_path / "found.jsonl"
    assert (
        command("predict", "entities", "-", "--out", out, stdin="🚄下一站是武汉。\n".encode()).returncode == 0
    )
    assert wenmai.evaluate("entities", out).right == 1
