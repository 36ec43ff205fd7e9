"""tests/saved holds folders as released versions saved them. Never make one again: add another."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from pydantic_core import to_jsonable_python

import wenmai
from wenmai.runtime.folder import open_folder
from wenmai.tasks import MODELS
from wenmai.tasks.classify.scorers import SCORERS

FOLDERS = sorted(path.parent for path in (Path(__file__).parents[1] / "saved").glob("*/wenmai.json"))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def expected(folder):
    return json.loads((folder / "expected.json").read_bytes())


def roughly(value):
    """Other processors round int8 arithmetic a little differently."""
    if isinstance(value, dict):
        return {key: roughly(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, abs=0.02) if isinstance(value, float) else value


def test_every_task_and_kind_of_classifier_is_kept():
    manifests = [open_folder(folder).manifest for folder in FOLDERS]
    assert {manifest.task for manifest in manifests} == set(MODELS)
    assert {part["kind"] for one in manifests for part in one.settings.get("parts", ())} == set(SCORERS)


@each_folder
def test_a_saved_folder_gives_the_results_that_it_gave(folder):
    results = wenmai.load(folder).predict(expected(folder)["inputs"])
    assert to_jsonable_python(results) == roughly(expected(folder)["results"])


def shared_by_threads(name, inputs, calls):
    """The threads meet a model that has not yet made its sessions and tables."""
    random, model = Random(0), wenmai.load(name, threads=2)
    asked = [random.choices(inputs, k=random.choice([1, 1, 3, 9])) for _ in range(calls)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(model.predict, asked))
    assert together == list(map(model.predict, asked))


@each_folder
def test_threads_that_share_a_model_get_its_results(folder):
    shared_by_threads(folder, expected(folder)["inputs"], 16)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("corrector", ["今天新情很好", "我們以經到了。", "他去图书书馆看书"]),
        ("entities", ["张伟在北京上班", "联合国总部在纽约"]),
        ("similarity", [("怎么改密码", "如何修改密碼"), ("你好", "再见")]),
    ],
)
def test_threads_that_share_a_bundled_model_get_its_results(name, inputs):
    shared_by_threads(name, inputs, 16)
