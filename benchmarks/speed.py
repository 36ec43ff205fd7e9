"""The corrector beside its peers, on the same sentences, taking turns in one run.

    pip install ".[train]" pycorrector
    python benchmarks/speed.py DATA_FOLDER WORK_FOLDER

The peers' graphs are built in WORK_FOLDER once, and kept.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from statistics import median

from baseline import REFERENCE, ROUNDS, System, characters_a_second, plain_int8, seconds
from transformers import BertForMaskedLM

import wenmai
from wenmai.data.pairs import read_pairs

SENTENCES, LONE_SENTENCES = 500, 60
COLD = {
    "Wenmai": "import wenmai; wenmai.correct('今天新情很好')",
    "B": f"import pycorrector; pycorrector.MacBertCorrector('{REFERENCE}').correct('今天新情很好')",
}
PEAK_MEMORY = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"  # Linux only


def optimised_int8(work: Path) -> System:
    """The same weights through Wenmai's exporter and batching, with no decoding."""
    folder = work / "optimised"
    model = wenmai.load(folder) if folder.exists() else wenmai.export(REFERENCE, out=folder)
    return lambda texts: list(model.network.doubts(texts))


def cold_start(program: str) -> tuple[float, float]:
    began = time.perf_counter()
    output = subprocess.run([sys.executable, "-c", program + PEAK_MEMORY], capture_output=True, check=True)
    return time.perf_counter() - began, int(output.stdout.split()[-1]) / 1024


def command_line(texts: list[str]) -> float:
    """Characters a second through `wenmai correct`, start-up included."""
    text = "\n".join(texts)
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "wenmai", "correct"], input=text.encode(), capture_output=True, check=True
    )
    return len(text) / (time.perf_counter() - began)


def main(folder: Path, work: Path) -> None:
    from pycorrector import MacBertCorrector

    work.mkdir(parents=True, exist_ok=True)
    macbert = MacBertCorrector(REFERENCE)
    systems: dict[str, System] = {
        "Wenmai": wenmai.load("corrector").predict,
        "A, batches of 8": plain_int8(work, 8, BertForMaskedLM.from_pretrained),
        "A, batches of 32": plain_int8(work, 32, BertForMaskedLM.from_pretrained),
        "A, optimised": optimised_int8(work),
    }
    everything = [pair.source for pair in read_pairs(folder / "data" / "correct" / "cscd-ns.test.tsv")]
    texts = Random(0).sample(everything, SENTENCES)
    rates = characters_a_second(systems, texts)

    systems["B"] = macbert.correct_batch
    safe = [
        text for text in texts if not re.search("[A-Za-z0-9]", text)
    ]  # B raises IndexError on some others
    systems["B"](safe[:4])
    rates["B"] = sum(map(len, safe)) / seconds(systems["B"], safe)
    rates["Wenmai, on B's sentences"] = sum(map(len, safe)) / seconds(systems["Wenmai"], safe)
    rates["Wenmai, command line, whole file"] = command_line(everything)
    lone = {
        name: median(seconds(system, [text]) for text in safe[:LONE_SENTENCES])
        for name, system in systems.items()
    }
    cold = {
        name: sorted(cold_start(program) for _ in range(ROUNDS))[ROUNDS // 2]
        for name, program in COLD.items()
    }
    report = {
        "characters a second": {name: round(rate) for name, rate in rates.items()},
        "one sentence, ms": {name: round(1000 * taken, 1) for name, taken in lone.items()},
        "cold start, s and MB": {
            name: f"{taken:.2f}, {memory:.0f}" for name, (taken, memory) in cold.items()
        },
        "B's sentences": len(safe),
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
