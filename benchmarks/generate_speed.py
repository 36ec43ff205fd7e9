"""Decoding beside Transformers' `generate` on the same weights, by the CPU time of one thread.

    python benchmarks/generate_speed.py MODEL FILE [TEXTS]

MODEL is a trained folder and FILE holds pairs. Both sides write the same number of tokens for the same
tokenised sources. Transformers gets its best of fp32 and bf16, in batches of 16. It has no pointer and no
prefix mask, so a UniLM runs there as a causal model. A GPT-2 or T5 trained with --no-pointer is the same
function on both sides, so the share of greedy outputs that agree, up to their end, is printed.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

import wenmai
from wenmai.data.columns import Columns
from wenmai.runtime.folder import open_folder
from wenmai.runtime.graph import Feeds, Graph, Outputs
from wenmai.tasks.generate.sources import Source
from wenmai.tasks.generate.strategies import Decoding
from wenmai.training.bases import load_base
from wenmai.training.generate.architectures import open_base
from wenmai.training.generate.options import GenerateOptions
from wenmai.training.machine import has_bf16, prepare_machine

TOKENS = 20
BATCH = 16
WAYS = {
    "greedy": ({"beams": 1}, {}),
    "4 beams": ({"beams": 4}, {"num_beams": 4}),
    "top-p 0.9": ({"top_p": 0.9}, {"do_sample": True, "top_p": 0.9, "top_k": 0}),
}


class Endless:
    """A step at which no output ends, as Transformers' `min_new_tokens` has it."""

    def __init__(self, step: Graph, end: int) -> None:
        self._step, self._end = step, end

    def run(self, batches: Sequence[Feeds]) -> Iterator[Outputs]:
        for outputs in self._step.run(batches):
            outputs[0][..., self._end] = 0
            yield outputs


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    began, result = time.process_time(), function()
    return time.process_time() - began, result


def transformers_tokens(peer: Any, rows: list[list[int]], **way: Any) -> list[list[int]]:
    written = []
    for first in range(0, len(rows), BATCH):
        own = [torch.tensor(row) for row in rows[first : first + BATCH]]
        side = "right" if peer.config.is_encoder_decoder else "left"
        ids = torch.nn.utils.rnn.pad_sequence(own, True, -1, side)
        found = peer.generate(
            ids.clamp(min=0), attention_mask=ids >= 0, pad_token_id=0, max_new_tokens=TOKENS, **way
        )
        written += found[:, -TOKENS:].tolist()
    return written


def main(name: str, file: str, count: int) -> None:
    prepare_machine("cpu", 1)
    model, manifest = wenmai.load(name, threads=1), open_folder(name).manifest
    settings, vocabulary = model.settings, model.decoder.vocabulary
    cut = vocabulary.cut([pair.source for pair in model.read_examples(file, Columns())[:count]])
    sources = [Source(pieces, vocabulary, settings.window) for pieces in sorted(cut, key=len)]
    decoder = replace(model.decoder, step=Endless(model.decoder.step, settings.end), longest=TOKENS)

    unilm = manifest.architecture["name"] == "unilm"
    base = load_base(name, form="causal") if unilm else open_base(GenerateOptions(out="none", base=name))[0]
    base.model.set_attn_implementation("sdpa")
    peers = [base.model.eval(), *([deepcopy(base.model).bfloat16()] if has_bf16("cpu") else [])]
    start = [] if base.model.config.is_encoder_decoder else [settings.start]
    rows = [[*np.concatenate(source.windows)[:, 0].tolist(), *start] for source in sources]
    print(f"{len(rows)} sources of {np.mean([len(row) for row in rows]):.0f} tokens; milliseconds a text")
    for peer in peers:
        transformers_tokens(peer, rows[:1])
    decoder.decode(sources[:1], Decoding())
    for title, (ours, theirs) in WAYS.items():
        seconds, outputs = timed(partial(decoder.decode, sources, Decoding(**ours)))
        assert all(len(output.choices) == TOKENS for output in outputs)
        runs = {
            str(peer.dtype): timed(partial(transformers_tokens, peer, rows, min_new_tokens=TOKENS, **theirs))
            for peer in peers
        }
        best, kind = min((own, kind) for kind, (own, _) in runs.items())
        times = f"Wenmai {1000 * seconds / len(rows):.1f}, Transformers {1000 * best / len(rows):.1f}"
        print(f"{title}: {times} ({kind}), {best / seconds:.1f} times as fast")
        if title == "greedy" and not (unilm or manifest.training["pointer"]):
            ended = model.decoder.decode(sources, Decoding(beams=1, max_tokens=TOKENS))
            both = zip(ended, runs["torch.float32"][1], strict=True)
            print(
                f"  the same as in fp32: {np.mean([a.choices == b[: len(a.choices)] for a, b in both]):.0%}"
            )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 32)
