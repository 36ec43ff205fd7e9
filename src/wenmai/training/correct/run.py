"""`wenmai train correct` and `wenmai export`."""

import hashlib
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from wenmai.data.pairs import Examples, Pair, read_examples
from wenmai.errors import InputError, ModelError
from wenmai.runtime.folder import ENCODER_PREFIX, MANIFEST, check_destination, open_folder
from wenmai.tasks.correct.doubts import DELETE, GAP
from wenmai.text.files import StrPath
from wenmai.training.bases import load_base
from wenmai.training.checkpoint import checkpoint_path, remove_checkpoint
from wenmai.training.correct.lessons import Course, as_dev, hold_out
from wenmai.training.correct.rehearsal import Rehearsing
from wenmai.training.correct.student import Student
from wenmai.training.loop import Run
from wenmai.training.options import CorrectOptions
from wenmai.training.progress import say
from wenmai.training.report import report_files

_REHEARSAL = 0.25


def export_corrector(checkpoint: StrPath, out: Path) -> None:
    check_destination(out)
    base = load_base(checkpoint)
    if not base.has_head:
        raise ModelError(f"{checkpoint}: it has no masked-LM head. Give it to `wenmai train correct --base`.")
    Student(base).save(out, [], {"base": Path(checkpoint).name}, {})


def _read(files: Sequence[StrPath], options: CorrectOptions) -> tuple[Examples, list[Pair]]:
    """The training examples and the dev set."""
    if not files:
        raise InputError("Give at least one training file.")
    examples = Examples([], [])
    for file in files:
        pairs, clean = read_examples(file)
        say(f"{file}: {len(pairs):,} pairs" if pairs else f"{file}: {len(clean):,} lines of clean text")
        examples.pairs.extend(pairs)
        examples.clean.extend(clean)
    if options.dev:
        dev = as_dev(read_examples(options.dev))
    else:
        examples, dev = hold_out(examples, options.seed)
    if not dev:
        raise InputError("The dev set holds no Chinese text.")
    return examples, dev


def _is_saved(out: Path, fingerprint: str) -> bool:
    return (out / MANIFEST).exists() and open_folder(out).manifest.training.get("fingerprint") == fingerprint


def train_corrector(files: Sequence[StrPath], options: CorrectOptions) -> None:
    began, out, checkpoint = time.monotonic(), options.out, checkpoint_path(options.out)
    check_destination(out)
    if checkpoint.exists() and not options.resume:
        raise InputError(f"{checkpoint.parent}: holds an unfinished run. Add --resume, or delete it.")
    examples, dev = _read(files, options)
    recipe = options.model_dump(exclude={"out", "dev", "resume", "device", "threads"})
    recipe["base"] = Path(options.base).name
    fingerprint = hashlib.sha256(ascii((recipe, examples, dev)).encode()).hexdigest()
    if options.resume and not checkpoint.exists() and _is_saved(out, fingerprint):
        say(f"{out} is already finished")
        return

    torch.manual_seed(options.seed)
    base = load_base(options.base, dropout=options.dropout)
    base.add_tokens([GAP, DELETE])
    texts = [*(pair.target for pair in examples.pairs), *examples.clean]
    student = Student(base, arch=options.arch, threshold=options.threshold, texts=texts)
    is_corrector = base.folder is not None and not base.folder.name.startswith(ENCODER_PREFIX)
    rehearse = _REHEARSAL * is_corrector if options.rehearse is None else options.rehearse
    course = Course(examples, base.tokens, mask=options.mask, simulate=options.simulate, rehearse=rehearse)
    network = Rehearsing(student.network) if rehearse else student.network
    run = Run(network, course, partial(student.score, dev), options, fingerprint=fingerprint, began=began)
    run.train()

    training = {**recipe, "files": [Path(file).name for file in files], "fingerprint": fingerprint}
    student.save(out, dev, training | run.summary(), report_files(run.state.log, "strict sentence F1"))
    remove_checkpoint(checkpoint)
