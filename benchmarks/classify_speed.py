"""The `fasttext` architecture's prediction beside the fastText library's, or its training on many rows.

python benchmarks/classify_speed.py DATA          (needs `pip install fasttext-wheel`)
python benchmarks/classify_speed.py DATA --rows 1000000 [--labels 5000]
"""

import argparse
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import wenmai
from wenmai.data.labelled import Labelled, read_labelled

ROUNDS = 15


def train(file: Path, out: Path, threads: int) -> None:
    command = ["train", "classify", file, "--out", out, "--arch", "fasttext", "--threads", threads]
    subprocess.run([sys.executable, "-m", "wenmai", *map(str, command)], check=True)


def compare(titles: Path, folder: Path, threads: int) -> None:
    """Both predict on one thread, from the same list of texts, by characters and pairs of them."""
    import fasttext

    train(titles / "train.txt", folder / "model", threads)
    ours = wenmai.load(folder / "model", threads=1)
    lines = (f"__label__{e.labels[0]} {' '.join(e.text)}\n" for e in read_labelled(titles / "train.txt"))
    (folder / "spaced.txt").write_text("".join(lines), "utf-8")
    peer = fasttext.train_supervised(
        str(folder / "spaced.txt"), wordNgrams=2, epoch=10, lr=0.5, thread=1, verbose=0
    )
    examples = read_labelled(titles / "dev.txt")
    texts = [example.text for example in examples]
    spaced = [" ".join(text) for text in texts]  # not timed, though the library needs it
    runs: dict[str, Callable[[], object]] = {
        "wenmai": lambda: ours.predict(texts),
        "wenmai, reading all scores": lambda: [found.scores for found in ours.predict(texts)],
        "fastText": lambda: peer.predict(spaced),
    }
    labels = {
        "wenmai": [found.label for found in ours.predict(texts)],
        "fastText": [found[0].removeprefix("__label__") for found in peer.predict(spaced)[0]],
    }
    seconds = defaultdict(list)
    for _ in range(ROUNDS):
        for name, run in runs.items():
            began = time.process_time()
            run()
            seconds[name].append(time.process_time() - began)
    rates = {name: len(texts) / sorted(times)[ROUNDS // 2] for name, times in seconds.items()}
    for name, rate in rates.items():
        print(f"{name}: {rate:,.0f} texts a CPU second")
    for name, found in labels.items():
        right = sum((label,) == e.labels for label, e in zip(found, examples, strict=True))
        print(f"{name}: dev accuracy {right / len(texts):.1%}")
    print(f"Ratio: {rates['wenmai'] / rates['fastText']:.2f}")


def write_rows(examples: list[Labelled], file: Path, rows: int, labels: int | None) -> None:
    """A row is three pieces of titles that have one label. With `labels`, so many titles are each a label."""
    random, groups = Random(0), defaultdict(list)
    for number, example in enumerate(examples[:labels]):
        groups[str(number) if labels else example.labels[0]].append(example.text)
    names = list(groups)

    def piece(title: str) -> str:
        start = random.randrange(max(len(title) - 6, 1))
        return title[start : start + 7]

    with file.open("w", encoding="utf-8") as out:
        for _ in range(rows):
            label = random.choice(names)
            others = [
                random.choice(examples).text if labels else random.choice(groups[label]) for _ in range(2)
            ]
            out.write(f"{''.join(map(piece, [random.choice(groups[label]), *others]))}\t{label}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--labels", type=int)
    parser.add_argument("--threads", type=int, default=2, help="for training")
    given = parser.parse_args()
    titles = given.data / "classify/thucnews_titles"
    with TemporaryDirectory() as name:
        folder = Path(name)
        if not given.rows:
            compare(titles, folder, given.threads)
            return
        write_rows(read_labelled(titles / "train.txt"), folder / "rows.tsv", given.rows, given.labels)
        began = time.monotonic()
        train(folder / "rows.tsv", folder / "model", given.threads)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(
            f"{given.rows:,} rows: {time.monotonic() - began:.0f} s, "
            f"{used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 2**20:.1f} GB at most"
        )


if __name__ == "__main__":
    main()
