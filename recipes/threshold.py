"""Give a model the lowest threshold that keeps false alarms rare, and score it on the dev set again.

python recipes/threshold.py MODEL FOLDER

FOLDER is the output of corrector_data.py.
"""

import sys
from dataclasses import asdict
from pathlib import Path

import wenmai
from wenmai.runtime.folder import MANIFEST, open_folder
from wenmai.tasks.correct.thresholds import cautious_threshold
from wenmai.text.files import read_lines

MOST_CHANGED = 0.012  # of proofread sentences: 1% false alarms, and about 0.2% that hold a real typo


def main(path: Path, folder: Path) -> None:
    model, manifest = wenmai.load(path), open_folder(path).manifest
    threshold = cautious_threshold(
        model, read_lines(folder / "proofread-check.txt"), most_changed=MOST_CHANGED
    )
    manifest.settings["threshold"] = threshold
    (path / MANIFEST).write_text(manifest.model_dump_json(), "utf-8")
    manifest.scores = asdict(wenmai.evaluate(path, folder / "dev.tsv"))
    (path / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    print(f"Threshold {threshold}: dev F1 {manifest.scores['f1']}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
