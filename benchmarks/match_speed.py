"""Sentences a second that `similarity` embeds, beside its peer under sentence-transformers.

    pip install sentence-transformers
    python benchmarks/match_speed.py DATA_FOLDER [--threads N]

DATA_FOLDER holds data/match. Each figure is the best of three rounds, in which the peer tries three
batch sizes.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

import wenmai
from wenmai.data.matches import read_matches
from wenmai.runtime.graph import available_cores
from wenmai.text.terminal import table

PEER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SETS = {"lcqmc/dev.txt": 1500, "stsb/dev.txt": 800}
LONE_QUERIES = 100
ROUNDS = 3

Embed = Callable[[list[str]], object]


def rate(embed: Embed, calls: list[list[str]]) -> float:
    began = time.perf_counter()
    for texts in calls:
        embed(texts)
    return sum(map(len, calls)) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=available_cores())
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    ours, peer = wenmai.load("similarity", threads=arguments.threads), SentenceTransformer(PEER, device="cpu")
    jobs = {}
    for file, count in SETS.items():
        examples = read_matches(arguments.folder / "data" / "match" / file)
        jobs[file] = [list(dict.fromkeys(each.first for each in examples))[:count]]
    jobs["one query a call"] = [[text] for text in jobs["lcqmc/dev.txt"][0][:LONE_QUERIES]]
    rows = []
    for name, calls in jobs.items():
        rounds = [
            (rate(ours.embed, calls), rate(partial(peer.encode, batch_size=32 << turn), calls))
            for turn in range(ROUNDS)
        ]
        own, other = map(max, zip(*rounds, strict=True))
        rows.append([name, round(own), round(other), own / other])
    print(f"Sentences a second on {arguments.threads} threads")
    print(table(["Sentences", "similarity", "Peer", "Ratio"], rows), end="")


if __name__ == "__main__":
    main()
