"""Taggers beside a bert-base-chinese tagger run as baseline A, on news sentences and on clinical records.

    python benchmarks/tag_speed.py DATA_FOLDER WORK_FOLDER MODEL...

The peer's graph is built in WORK_FOLDER once. Its head is untrained, which costs the same as a trained one.
"""

import json
import sys
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

from baseline import System, characters_a_second, plain_int8, seconds
from transformers import BertForTokenClassification

import wenmai
from wenmai.data.tagged import read_tagged

SETS = {"peoples_daily/example.dev": 400, "yidu_s4k/train_part1.txt": 40}
LONGEST = 510  # the peer reads no further


def main(folder: Path, work: Path, models: list[str]) -> None:
    build = partial(BertForTokenClassification.from_pretrained, num_labels=13)
    systems: dict[str, System] = {Path(name).name: wenmai.load(name).predict for name in models}
    systems |= {f"A, batches of {size}": plain_int8(work, size, build) for size in (1, 8)}
    for name, count in SETS.items():
        texts = [
            record.text[:LONGEST]
            for record in Random(0).sample(read_tagged(folder / "data/tag" / name), count)
        ]
        rates = characters_a_second(systems, texts)
        lone = {
            key: median(seconds(system, [text]) for text in texts[:20]) for key, system in systems.items()
        }
        report = {
            key: f"{rates[key]:,.0f} characters a second, one text {1000 * lone[key]:.1f} ms"
            for key in systems
        }
        print(name, json.dumps(report, indent=2))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
