"""Choose what the bundled corrector is tuned on.

    python recipes/corrector_data.py DATA_FOLDER OUT_FOLDER

DATA_FOLDER holds data/ and corpus/, as the corrector's card describes them.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from random import Random

from wenmai.data.pairs import Pair, read_pairs
from wenmai.text.files import read_lines
from wenmai.text.windows import sentences

CSCD_TRAINING_ROWS = 4000  # the encoders learnt from these, so only the rest can be a dev set
CHARACTERS = 4_200_000
PARTICLE_CHARACTERS = 1_200_000
HELD_OUT_SHARE = 0.02
PROOFREAD_SENTENCES = 6000
# Law and medicine are what users bring and news is what the encoders know best already.
EMPHASIS = {"law": 2.0, "medical": 3.0, "science": 1.0, "news": 0.8, "essay": 1.5, "dialog": 1.3}
LONG_CLAUSE = re.compile("[\u4e00-\u9fff]{10,}")
# The SIGHAN training sets were converted from traditional script character by character.
UNCONVERTED = re.compile("(?<![显名原土编论专卓昭巨所])著(?![名作称书述])")


def tidy(text: str) -> str:
    return UNCONVERTED.sub("着", text).replace("妳", "你")


def newswire(folder: Path) -> list[str]:
    """The sentences of the MSRA named-entity set, which has a character and its tag on each line."""
    blocks = (folder / "data" / "tag" / "peoples_daily" / "substitute.train").read_text("utf-8").split("\n\n")
    return list(
        dict.fromkeys(
            "".join(row.split()[0] for row in block.splitlines() if row.strip()) for block in blocks
        )
    )


def write(path: Path, rows: Iterable[Pair | str]) -> None:
    path.write_text(
        "".join((row if isinstance(row, str) else "\t".join(row)) + "\n" for row in rows), "utf-8"
    )


def sample(pool: dict[Path, list[str]], characters: int, random: Random) -> list[str]:
    """Sentences from every file, the small ones over-represented."""
    shares = {
        file: sum(map(len, texts)) ** 0.6 * EMPHASIS.get(file.name.split(".")[0], 1)
        for file, texts in pool.items()
    }
    chosen = []
    for file, texts in pool.items():
        wanted = characters * shares[file] / sum(shares.values())
        for text in random.sample(texts, len(texts)):
            if (wanted := wanted - len(text)) < 0:
                break
            chosen.append(text)
    return chosen


def main(folder: Path, out: Path) -> None:
    sets, random = folder / "data" / "correct", Random(0)
    out.mkdir(parents=True, exist_ok=True)
    cscd = read_pairs(sets / "cscd-ns.dev.tsv")
    dev = cscd[CSCD_TRAINING_ROWS:] + read_pairs(sets / "yaclc-csc.dev.tsv")
    scored = dev + [pair for file in sets.glob("*.test.tsv") for pair in read_pairs(file)]
    taken = {part for pair in scored for text in pair for part in [text, *LONG_CLAUSE.findall(text)]}

    def unseen(*texts: str) -> bool:
        return all(taken.isdisjoint([text, *LONG_CLAUSE.findall(text)]) for text in texts)

    def pairs(*names: str) -> list[Pair]:
        return [pair for name in names for pair in read_pairs(sets / f"{name}.tsv")]

    groups = {
        "native": cscd[:CSCD_TRAINING_ROWS] + pairs("nlpcc2023.dev"),
        "learners": [
            Pair(*map(tidy, pair)) for pair in pairs(*(f"sighan{year}.train" for year in (13, 14, 15)))
        ],
        "wang": pairs("wang271k-sample.train"),
        "homophones": pairs(*(f"synth-hard-{name}.train" for name in ("news", "jieba", "ltp"))),
    }
    for name, group in groups.items():
        write(out / f"{name}.tsv", (pair for pair in group if unseen(*pair)))
    write(out / "dev.tsv", dev)
    # The encoders have read all the corpus, so false alarms are counted on newswire that is not in it.
    proofread = [text for text in newswire(folder) if 8 <= len(text) <= 110 and unseen(text)]
    random_newswire = Random(0).sample(proofread, 2 * PROOFREAD_SENTENCES)
    write(out / "proofread-fit.txt", random_newswire[:PROOFREAD_SENTENCES])
    write(out / "proofread-check.txt", random_newswire[PROOFREAD_SENTENCES:])

    pool, held_out = {}, {}
    for file in sorted((folder / "corpus").glob("*.txt")):
        lines = [line for line in dict.fromkeys(read_lines(file)) if "\t" not in line]
        cut = round(len(lines) * HELD_OUT_SHARE)
        for side, part in [(held_out, lines[:cut]), (pool, lines[cut:])]:
            texts = dict.fromkeys(
                line[start:end] for line in part for start, end in sentences(line, join_up_to=30)
            )
            side[file] = [text for text in texts if 8 <= len(text) <= 110 and unseen(text)]
    with_particles = {
        file: [text for text in texts if re.search("[地得]", text)] for file, texts in pool.items()
    }
    write(
        out / "clean.txt",
        dict.fromkeys(sample(pool, CHARACTERS, random) + sample(with_particles, PARTICLE_CHARACTERS, random)),
    )
    write(out / "held-out.txt", sample(held_out, 300_000, random))
    write(out / "corpus.txt", (text for texts in pool.values() for text in texts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
