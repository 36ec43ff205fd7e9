"""Saved folders and strangers' folders as --base. test_vetting.py has links, pipes and paths."""

import json
import shutil
from pathlib import Path

import pytest
from limits import capped

from wenmai import ModelError
from wenmai.training.bases import load_base

SAVED = Path(__file__).parents[1] / "saved"


def edited(source, folder, file, change):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    fields = json.loads((folder / file).read_bytes())
    change(fields)
    (folder / file).write_text(json.dumps(fields), "utf-8")
    return folder


@pytest.mark.parametrize("name", ["correct", "tag-crf", "classify-network", "match-towers", "match-joined"])
def test_a_saved_folder_is_still_a_base(name):
    assert load_base(SAVED / name, form="bare").vectors().shape[1] == 16


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden_size": 10**5},
        {"vocab_size": 10**10},
        {"max_position_embeddings": 10**10},
        {"num_hidden_layers": 10**9},
        {"num_attention_heads": 0},
        {"hidden_act": []},
        {"model_type": 7},
    ],
    ids=str,
)
def test_a_huge_or_ill_typed_setting_is_refused(tmp_path, checkpoint, setting):
    folders = [
        edited(checkpoint, tmp_path / "a", "config.json", lambda own: own.update(setting)),
        edited(
            SAVED / "correct",
            tmp_path / "b",
            "wenmai.json",
            lambda own: own["architecture"]["encoder"].update(setting),
        ),
    ]
    load_base(checkpoint)  # so that imports are not counted
    for folder in folders:
        with pytest.raises(ModelError), capped(300, 5):
            load_base(folder)


@pytest.mark.parametrize("file", ["config.json", "tokenizer_config.json"])
def test_a_checkpoints_code_is_never_run(tmp_path, checkpoint, file):
    own = dict.fromkeys(["AutoConfig", "AutoModelForMaskedLM"], "own.Own") | {
        "AutoTokenizer": ["own.Own"] * 2
    }
    folder = edited(checkpoint, tmp_path / "base", file, lambda fields: fields.update(auto_map=own))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()", "utf-8")
    assert type(load_base(folder).model).__name__ == "BertForMaskedLM"
    assert not (tmp_path / "ran").exists()
