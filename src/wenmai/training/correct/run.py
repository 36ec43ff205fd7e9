"""`wenmai train correct` and `wenmai export`."""

import hashlib
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

import safetensors.torch
import torch
from tokenizers import Tokenizer

from wenmai.data.pairs import Examples, Pair, read_examples
from wenmai.errors import InputError, ModelError
from wenmai.runtime.folder import (
    ENCODER_PREFIX,
    MANIFEST,
    Manifest,
    check_destination,
    open_folder,
    write_folder,
)
from wenmai.runtime.graph import Feeds, Graph, OnnxGraph
from wenmai.runtime.tokens import Tokens
from wenmai.tasks.correct.corrector import LONGEST_WINDOW, Corrector, Settings
from wenmai.tasks.correct.doubts import DELETE, GAP, MASK, Network
from wenmai.tasks.correct.metrics import Scores
from wenmai.text.characters import characters
from wenmai.text.files import StrPath
from wenmai.training.bases import Base, load_base, restore, weights_of
from wenmai.training.checkpoint import checkpoint_path, remove_checkpoint
from wenmai.training.correct.doubter import Doubter, disagreement
from wenmai.training.correct.lessons import Course, as_dev, hold_out
from wenmai.training.correct.networks import ARCHITECTURES, Mlm
from wenmai.training.correct.rehearsal import Rehearsing, general_sentences
from wenmai.training.export.graph import TorchGraph, export_graph
from wenmai.training.loop import Run
from wenmai.training.options import CorrectOptions
from wenmai.training.progress import say
from wenmai.training.report import report_files

_REHEARSAL = 0.25
_GENERAL_SHORTLIST, _OWN_SHORTLIST = 900, 122


def _add_edit_tokens(base: Base) -> None:
    """Give a plain BERT the two tokens that stand for an extra and a missing character."""
    tokenizer = Tokenizer.from_str(base.tokens.definition)
    if missing := [token for token in (GAP, DELETE) if token not in base.tokens.ids]:
        tokenizer.add_special_tokens(missing)
        base.tokens = Tokens(tokenizer.to_str())
        base.model.resize_token_embeddings(max(base.tokens.ids.values()) + 1)


def _shortlist(tokens: Tokens, texts: Sequence[str]) -> list[int]:
    """What a typed token must clearly beat to go undoubted: the commonest, in general and in `texts`."""
    general = list(islice(characters(), _GENERAL_SHORTLIST))
    counts = Counter(character for text in texts for character in text)
    ranked = dict.fromkeys(
        [GAP, DELETE, *general, *(c for c, _ in counts.most_common() if c in characters()), *characters()]
    )
    return [tokens.ids[token] for token in ranked if token in tokens.ids][
        : 2 + _GENERAL_SHORTLIST + _OWN_SHORTLIST
    ]


def build_network(base: Base, arch: str, texts: Sequence[str] = ()) -> Mlm:
    if MASK not in base.tokens.ids or base.tokens.ids.keys().isdisjoint(characters()):
        raise ModelError("A corrector's base needs [MASK] and Chinese characters in its vocabulary.")
    if base.model.config.max_position_embeddings < LONGEST_WINDOW + 3:
        raise ModelError(f"A corrector's base must read at least {LONGEST_WINDOW + 3} tokens.")
    shortlist = _shortlist(base.tokens, texts)
    network = ARCHITECTURES[arch](
        base.model, shortlist, mask_id=base.tokens.ids[MASK], has_head=base.has_head
    )
    restore(network, {name: value for name, value in base.weights.items() if not name.startswith("base.")})
    return network


def _score(graph: Graph, base: Base, settings: Settings, dev: Sequence[Pair]) -> Scores:
    return Corrector("dev", Network(graph, base.tokens), settings.threshold).evaluate(dev)


def _samples(base: Base, texts: Sequence[str]) -> list[Feeds]:
    """Inputs like those to come, with errors and masks, for the exporter."""
    course, random = (
        Course(Examples([], [*general_sentences(), *texts[:100]]), base.tokens, mask=0.02),
        Random(0),
    )
    batches = sorted(course.epoch(1024, random), key=lambda batch: -len(batch.lessons))
    return [
        {name: feeds[name] for name in ("ids", "lengths")}
        for feeds in (course.feeds(b, random) for b in batches)
    ]


def _save(
    out: Path,
    network: Mlm,
    base: Base,
    settings: Settings,
    dev: Sequence[Pair],
    training: dict[str, Any],
    report: dict[str, bytes],
) -> None:
    graph, gap = export_graph(Doubter(network), _samples(base, [pair.target for pair in dev]), disagreement)
    scores = asdict(_score(OnnxGraph(graph, str(out)), base, settings, dev)) if dev else {}
    arch = next(name for name, kind in ARCHITECTURES.items() if type(network) is kind)
    manifest = Manifest(
        task=Corrector.task,
        graphs={"main": "model.onnx"},
        weights="model.safetensors",
        settings=settings.model_dump(),
        architecture={"name": arch, "transform": base.has_head, "encoder": base.config()},
        training=training | {"export_disagreement": round(gap, 5)},
        scores=scores,
    )
    files = {
        "model.onnx": graph,
        "model.safetensors": safetensors.torch.save(weights_of(network)),
        manifest.featuriser.file: base.tokens.definition.encode(),
    }
    if previous := write_folder(out, manifest, files | report):
        say(f"The model that was there is now {previous}")
    say(
        f"Saved {out}"
        + (f": strict sentence F1 {scores['f1']:.1f} on {len(dev):,} dev sentences" if dev else "")
    )


def export_corrector(checkpoint: StrPath, out: Path) -> None:
    check_destination(out)
    base = load_base(checkpoint)
    if not base.has_head:
        raise ModelError(f"{checkpoint}: it has no masked-LM head. Give it to `wenmai train correct --base`.")
    arch, settings = _inherited(base)
    _save(out, build_network(base, arch), base, settings, [], {"base": Path(checkpoint).name}, {})


def _inherited(base: Base) -> tuple[str, Settings]:
    """The architecture and settings that hold unless an option says otherwise."""
    if not base.folder:
        return "mlm", Settings()
    return base.folder.manifest.architecture.get("name", "mlm"), Settings.of(base.folder)


def _read(files: Sequence[StrPath], options: CorrectOptions) -> tuple[Examples, list[Pair]]:
    if not files:
        raise InputError("Give at least one training file.")
    read = [read_examples(file) for file in files]
    for file, (pairs, clean) in zip(files, read, strict=True):
        say(f"{file}: {len(pairs):,} pairs" if pairs else f"{file}: {len(clean):,} lines of clean text")
    examples = Examples([p for one in read for p in one.pairs], [text for one in read for text in one.clean])
    examples, dev = (
        (examples, as_dev(read_examples(options.dev))) if options.dev else hold_out(examples, options.seed)
    )
    if not dev:
        raise InputError("The dev set holds no Chinese text.")
    return examples, dev


def train_corrector(files: Sequence[StrPath], options: CorrectOptions) -> None:
    began, out = time.monotonic(), options.out
    check_destination(out)
    if checkpoint_path(out).exists() and not options.resume:
        raise InputError(
            f"{checkpoint_path(out).parent}: holds an unfinished run. Add --resume, or delete it."
        )
    examples, dev = _read(files, options)
    recipe = options.model_dump(exclude={"out", "dev", "resume", "device", "threads"}) | {
        "base": Path(options.base).name
    }
    fingerprint = hashlib.sha256(ascii((recipe, examples, dev)).encode()).hexdigest()
    if (
        options.resume
        and (out / MANIFEST).exists()
        and open_folder(out).manifest.training.get("fingerprint") == fingerprint
    ):
        remove_checkpoint(checkpoint_path(out))
        say(f"{out} is already finished")
        return

    torch.manual_seed(options.seed)
    base = load_base(options.base, dropout=options.dropout)
    _add_edit_tokens(base)
    arch, settings = _inherited(base)
    settings = settings if options.threshold is None else Settings(threshold=options.threshold)
    network = build_network(
        base, options.arch or arch, [*(pair.target for pair in examples.pairs), *examples.clean]
    )
    is_corrector = base.folder is not None and not base.folder.name.startswith(ENCODER_PREFIX)
    rehearse = _REHEARSAL * is_corrector if options.rehearse is None else options.rehearse
    course = Course(examples, base.tokens, mask=options.mask, simulate=options.simulate, rehearse=rehearse)

    def dev_score() -> float:
        return _score(TorchGraph(Doubter(network)), base, settings, dev).f1

    run = Run(
        Rehearsing(network) if rehearse else network,
        course,
        dev_score,
        options,
        fingerprint=fingerprint,
        began=began,
    )
    run.train()
    training = (
        recipe | {"files": [Path(file).name for file in files], "fingerprint": fingerprint} | run.summary()
    )
    _save(out, network, base, settings, dev, training, report_files(run.state.log, "strict sentence F1"))
    remove_checkpoint(checkpoint_path(out))
