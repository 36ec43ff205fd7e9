"""Baseline A, and timing systems in turns."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import torch
from transformers import AutoTokenizer

from wenmai.runtime.graph import available_cores, onnxruntime

REFERENCE = "google-bert/bert-base-chinese"
ROUNDS = 3

System = Callable[[list[str]], object]


def plain_int8(work: Path, batch_size: int, build: Callable[..., torch.nn.Module]) -> System:
    """Baseline A: ONNX Runtime's dynamic quantiser, and batches sorted by length."""
    from onnxruntime.quantization import quantize_dynamic

    tokenizer, graph = AutoTokenizer.from_pretrained(REFERENCE), work / "int8.onnx"
    names = ["input_ids", "attention_mask"]
    if not graph.exists():
        work.mkdir(parents=True, exist_ok=True)
        model = build(REFERENCE, attn_implementation="eager").eval()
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


def seconds(system: System, texts: list[str]) -> float:
    began = time.perf_counter()
    system(texts)
    return time.perf_counter() - began


def characters_a_second(systems: dict[str, System], texts: list[str]) -> dict[str, float]:
    """The median of rounds in which each system has a turn, as the machine's speed drifts."""
    for system in systems.values():
        system(texts[:32])
    rounds = [{name: seconds(system, texts) for name, system in systems.items()} for _ in range(ROUNDS)]
    return {name: sum(map(len, texts)) / median(times[name] for times in rounds) for name in systems}
