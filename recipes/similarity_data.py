"""Choose what the bundled similarity model is trained on.

    python recipes/similarity_data.py DATA_FOLDER OUT_FOLDER

DATA_FOLDER holds data/ and corpus/, as the model's card describes them.
"""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from corrector_data import sample
from rewording import Rewriter

from wenmai.text.files import read_lines
from wenmai.text.windows import sentences
from wenmai.text.words import dictionary

WORDS = 20_000
QUESTIONS = 12_000
TITLES = 5_000
SENTENCE_CHARACTERS = 550_000
PASSAGE_CHARACTERS = 100_000
TRIPLETS = 11_000
LAST_TRIPLETS = 2_500
ABSTRACTS = 1_200
REHEARSED = 22_000
LAST_REHEARSED = 6_000
AFQMC_ROWS = 18_000
AFQMC_MATCHES = 5_500
AFQMC_DEV_ROWS = 3_000
DEV_ROWS = 600
PROSE = re.compile("[\u4e00-\u9fff][\u4e00-\u9fff\\w，、]+[。？！?]")

Row = Sequence[str]


def rows(path: Path) -> list[Row]:
    return [line.split("\t") for line in read_lines(path) if line]


def records(path: Path, *fields: str) -> list[Row]:
    return [[json.loads(line)[field] for field in fields] for line in read_lines(path) if line]


def bare(text: str) -> str:
    return re.sub(r"\W", "", text).lower()


def test_sentences(sets: Path) -> set[str]:
    """Every sentence that the model is measured on, or may not learn from."""
    tables = [*sets.glob("lcqmc/*"), *sets.glob("faq_insurance/*"), sets / "stsb" / "test.txt"]
    found = [row[:2] for table in tables for row in rows(table)]
    found += [row for file in sets.glob("ocnli/*") for row in records(file, "sentence1", "sentence2")]
    return {bare(text) for row in found for text in row}


def prose(corpus: Path, random: Random) -> tuple[list[str], list[str], list[str]]:
    """Questions, short statements and passages."""
    questions, statements, passages = [], {}, {}
    for file in sorted(corpus.glob("*.txt")):
        lines = list(read_lines(file))
        cut = (line[start:end] for line in lines for start, end in sentences(line))
        short = list(dict.fromkeys(text for text in cut if 6 <= len(text) <= 28 and PROSE.fullmatch(text)))
        asked = [text for text in short if text[-1] in "？?"]
        questions += random.sample(asked, min(len(asked), QUESTIONS // 6))
        statements[file] = [text for text in short if text[-1] == "。"]
        passages[file] = [line for line in lines if 50 <= len(line) <= 200 and "\t" not in line]
    return (
        random.sample(questions, QUESTIONS),
        sample(statements, SENTENCE_CHARACTERS, random),
        sample(passages, PASSAGE_CHARACTERS, random),
    )


def common_words() -> list[str]:
    words, counts = dictionary()
    return [word for word in words[(-counts).argsort(kind="stable")].tolist() if len(word) > 1][:WORDS]


def dev_pairs(sets: Path, afqmc: list[Row]) -> list[Row]:
    """Yes/no pairs of three kinds, so that the threshold suits none of them alone."""
    stsb = [
        (first, second, str(int(int(grade) >= 4))) for first, second, grade in rows(sets / "stsb/dev.txt")
    ]
    bustm = records(sets / "fewclue_bustm" / "test_public.json", "sentence1", "sentence2", "label")
    return [row for own in (stsb, bustm, afqmc) for row in Random(0).sample(own, DEV_ROWS)]


def main(folder: Path, out: Path) -> None:
    sets, random = folder / "data" / "match", Random(0)
    out.mkdir(parents=True, exist_ok=True)
    barred = test_sentences(sets)

    def allowed(candidates: Iterable[Row]) -> list[Row]:
        return [
            row for row in candidates if barred.isdisjoint(bare(text) for text in row if not text.isdigit())
        ]

    def write(name: str, fields: Row, chosen: Iterable[Row]) -> None:
        lines = (
            json.dumps(dict(zip(fields, row, strict=True)), ensure_ascii=False) for row in allowed(chosen)
        )
        (out / f"{name}.jsonl").write_text("\n".join(lines) + "\n", "utf-8")

    pair = ["sentence1", "sentence2", "label"]
    stsb, afqmc = allowed(rows(sets / "stsb" / "train.txt")), rows(sets / "afqmc" / "train.txt")
    write("stsb", pair, stsb)
    write("dev", pair, dev_pairs(sets, afqmc[-AFQMC_DEV_ROWS:]))
    write("afqmc", pair, afqmc[:AFQMC_ROWS])
    matching = [row[:2] for row in afqmc[:-AFQMC_DEV_ROWS] if row[2] == "1"]
    write("afqmc-matches", pair[:2], matching[-AFQMC_MATCHES:])
    write("stsb-dev", pair, rows(sets / "stsb" / "dev.txt"))
    write("bustm", pair, records(sets / "fewclue_bustm" / "train_few_all.json", *pair))
    papers = rows(folder / "data" / "generate" / "csl_3k" / "train.tsv")[:ABSTRACTS]
    write("abstracts", pair[:2], [(title, abstract[:100]) for title, abstract in papers])

    questions, statements, passages = prose(folder / "corpus", random)
    spoken = [text for row in records(sets / "fewclue_bustm" / "unlabeled.json", *pair[:2]) for text in row]
    titles = [
        row[0] for row in random.sample(rows(folder / "data/classify/thucnews_titles/train.txt"), TITLES)
    ]
    titles += [row[0] for row in records(folder / "data/classify/fewclue_tnews/unlabeled.json", "sentence")]
    described = [text for row in stsb for text in row[:2]]
    texts = [*common_words(), *questions, *statements, *passages, *spoken, *titles, *described]
    taught = [[text] for text in dict.fromkeys(texts)]
    write("sentences", ["text"], taught)
    write("rehearsed", ["text"], Random(1).sample(taught, REHEARSED))
    write("last-rehearsed", ["text"], Random(2).sample(taught, LAST_REHEARSED))

    seeds = [text for text in dict.fromkeys([*questions, *spoken]) if 6 <= len(text) <= 18]
    random.shuffle(seeds)
    rewriter = Rewriter(seeds, random)
    triplets, fields = list(filter(None, map(rewriter.triplet, seeds))), ["anchor", "positive", "negative"]
    write("triplets", fields, triplets[:TRIPLETS])
    write("last-triplets", fields, triplets[-LAST_TRIPLETS:])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
