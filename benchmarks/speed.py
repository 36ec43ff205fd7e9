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
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median

import numpy as np
import torch
from transformers import AutoTokenizer, BertForMaskedLM

import wenmai
from wenmai.data.pairs import read_pairs
from wenmai.runtime.graph import available_cores, onnxruntime

REFERENCE = "google-bert/bert-base-chinese"
SENTENCES, LONE_SENTENCES, ROUNDS = 500, 60, 3
COLD = {
    "Wenmai": "import wenmai; wenmai.correct('今天新情很好')",
    "B": f"import pycorrector; pycorrector.MacBertCorrector('{REFERENCE}').correct('今天新情很好')",
}
PEAK_MEMORY = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"  # Linux only

System = Callable[[list[str]], object]


def plain_int8(work: Path, batch_size: int) -> System:
    """Baseline A: ONNX Runtime's dynamic quantiser, and batches sorted by length."""
    from onnxruntime.quantization import quantize_dynamic

    tokenizer, graph = AutoTokenizer.from_pretrained(REFERENCE), work / "int8.onnx"
    names = ["input_ids", "attention_mask"]
    if not graph.exists():
        model = BertForMaskedLM.from_pretrained(REFERENCE, attn_implementation="eager").eval()
        example = tokenizer(["今天天气很好", "谢谢"], padding=True, return_tensors="pt")
        axes = {name: {0: "batch", 1: "length"} for name in names}
        inputs = tuple(example[name] for name in names)
        torch.onnx.export(
            model, inputs, work / "fp32.onnx", input_names=names, dynamic_axes=axes, dynamo=False
        )
        quantize_dynamic(work / "fp32.onnx", graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = available_cores()
    session = onnxruntime.InferenceSession(graph, options)

    def run(texts: list[str]) -> list[np.ndarray]:
        ordered = sorted(texts, key=len)
        starts = range(0, len(ordered), batch_size)
        batches = (
            tokenizer(ordered[at : at + batch_size], padding=True, return_tensors="np") for at in starts
        )
        return [session.run(None, {name: batch[name] for name in names})[0].argmax(-1) for batch in batches]

    return run


def optimised_int8(work: Path) -> System:
    """The same weights through Wenmai's exporter and batching, with no decoding."""
    folder = work / "optimised"
    model = wenmai.load(folder) if folder.exists() else wenmai.export(REFERENCE, out=folder)
    return lambda texts: list(model.network.doubts(texts))


def seconds(system: System, texts: list[str]) -> float:
    began = time.perf_counter()
    system(texts)
    return time.perf_counter() - began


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
        "A, batches of 8": plain_int8(work, 8),
        "A, batches of 32": plain_int8(work, 32),
        "A, optimised": optimised_int8(work),
    }
    everything = [pair.source for pair in read_pairs(folder / "data" / "correct" / "cscd-ns.test.tsv")]
    texts = Random(0).sample(everything, SENTENCES)
    times: dict[str, list[float]] = {name: [] for name in systems}
    for system in systems.values():
        system(texts[:32])
    for _ in range(ROUNDS):
        for name, system in systems.items():
            times[name].append(seconds(system, texts))
    rates = {name: sum(map(len, texts)) / median(taken) for name, taken in times.items()}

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
