"""`wenmai train match`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random

from wenmai.data.matches import Example
from wenmai.errors import InputError
from wenmai.runtime.folder import Manifest
from wenmai.runtime.graph import Graph, OnnxGraph
from wenmai.tasks import load
from wenmai.tasks.match.embedder import Embedder
from wenmai.tasks.match.matcher import Matcher
from wenmai.tasks.match.metrics import best_threshold
from wenmai.text.files import StrPath
from wenmai.training.bases import load_base
from wenmai.training.job import GRAPH, WEIGHTS, Job, network_files
from wenmai.training.loop import Data
from wenmai.training.match.architectures import DESIGNS
from wenmai.training.match.examples import (
    Embed,
    Source,
    as_decisions,
    as_pairs,
    as_positives,
    labels_of,
    read_sources,
    with_negatives,
)
from wenmai.training.match.lessons import PairLessons, TowerLessons
from wenmai.training.match.options import MatchOptions
from wenmai.training.match.student import Student
from wenmai.training.match.teacher import open_teacher, taught_vectors
from wenmai.training.progress import say

_GRAPH_FILES = {"main": GRAPH, "head": "head.onnx"}
_EXPORT_PAIRS = 256
_WHITENED_TEXTS = 10_000
_RIVALS_FROM_TRAINING = 2000
_NEGATIVES = 3  # for each matching pair that an interaction model learns from
_SIMCSE_DROPOUT = 0.1


def _settled(options: MatchOptions, sources: Sequence[Source]) -> MatchOptions:
    """The options with their defaults for these files, or the reason that they can't go together."""
    kinds = {source[0].kind for source in sources}
    arch = options.arch or ("cross" if "classes" in kinds else "sbert")
    design = DESIGNS[arch]
    if arch == "cross" and "classes" not in kinds:
        # From a base that never saw pairs, a run on subtle yes/no pairs can end no better than chance.
        options = options.with_defaults(base="similarity")
    for name in ("teacher", "whiten", "pooling", "loss"):
        if name in options.model_fields_set and design.layout != "towers":
            raise InputError(
                f"--{name} is for two towers, and {arch} is not. Leave it out, or change --arch."
            )
        if name in options.model_fields_set and "classes" in kinds and name != "pooling":
            raise InputError(f"--{name} is not for pairs with classes. Leave it out.")
    if "sentences" in kinds and design.layout != "towers":
        raise InputError(f"Plain sentences can train only two towers, and {arch} is not. Change --arch.")
    if options.teacher and "sentences" not in kinds:
        raise InputError("--teacher is for plain sentences, and no file holds any. Add one, or leave it out.")
    if options.epochs == 0 and (arch != "sbert" or "classes" in kinds):
        raise InputError("--epochs 0 would leave new layers untrained. It is for sbert without classes.")
    if arch not in ("sbert", "cross") and (options.layers or options.freeze or options.pooling == "class"):
        raise InputError(f"{arch} has no Transformer, so no --layers, --freeze or class token. Leave it out.")
    options = options.model_copy(update={"arch": arch}).with_defaults(**design.defaults)
    simcse = "sentences" in kinds and not options.teacher
    return options.with_defaults(dropout=_SIMCSE_DROPOUT) if simcse else options


def _check_contrast(examples: Source) -> None:
    """Every loss learns from a difference between examples."""
    meanings = {
        each.grade if each.kind == "binary" else each.label or each.second or each.first for each in examples
    }
    if len(meanings) < 2:
        raise InputError("The training pairs all have the same label or answer. Add some that differ.")


def _lessons(student: Student, sources: list[Source], teacher: Embed | None, options: MatchOptions) -> Data:
    shared = student.tokens, student.settings(), student.labels
    if not student.tower:
        return PairLessons(sources, *shared)
    if options.loss == "in-batch":
        recast = (as_positives(own) if own[0].kind in ("binary", "graded") else own for own in sources)
        sources = list(filter(None, recast))
    texts = list(dict.fromkeys(each.first for own in sources for each in own if each.kind == "sentences"))
    return TowerLessons(sources, *shared, taught_vectors(texts, teacher, student.embed) if teacher else {})


def _dev_score(student: Student, dev: Source) -> float:
    scores = asdict(found := student.matcher().evaluate(dev))
    return float(scores["accuracy"] if scores[found.steering] is None else scores[found.steering])


def _threshold(matcher: Matcher, dev: Source, trained: Source, random: Random) -> float:
    """Fitted on the dev set, with training pairs only if it lacks matches or lacks pairs that are none."""
    decisions: Source = []
    for examples in (dev, [each for each in trained if each.kind == trained[0].kind]):
        if examples[0].kind == "sentences":
            examples = as_pairs(examples, None, random)
        if isinstance(matcher, Embedder) and examples[0].kind == "positives":
            rivals = [each for each in trained if each.kind == "positives"]
            examples = with_negatives(examples, matcher.embed, random, count=1, others=rivals)
        decisions += as_decisions(examples)
        if len({each.grade for each in decisions}) > 1:
            break
    scores = [each.score for each in matcher.stream((each.first, each.second) for each in decisions)]
    return best_threshold([each.grade for each in decisions], scores)


def _some(examples: Sequence[Example], count: int, random: Random) -> Source:
    return random.sample(examples, min(count, len(examples)))


def _save(job: Job, student: Student, trained: Source, dev: Source, options: MatchOptions) -> None:
    random = Random(options.seed)
    if student.tower and options.whiten:
        texts = {text: 0 for each in _some(trained, _WHITENED_TEXTS, random) for text in each[1:3] if text}
        student.tower.whiten(student.embed(list(texts)[:_WHITENED_TEXTS]), options.whiten)
    samples = _some(trained, _EXPORT_PAIRS, random)
    exported, gap = student.export([(each.first, each.second or each.first[::2]) for each in samples])
    graphs: dict[str, Graph] = {
        name: OnnxGraph(data, name, threads=options.threads) for name, data in exported.items()
    }
    fitted = {}
    if not student.settings().has_classes:
        rivals = _some(trained, _RIVALS_FROM_TRAINING, random)
        fitted["threshold"] = _threshold(student.matcher(graphs), dev, rivals, random)
    scores = student.matcher(graphs, **fitted).evaluate(dev)
    manifest = Manifest(
        task="match",
        graphs={name: _GRAPH_FILES[name] for name in exported},
        weights=WEIGHTS,
        labels=student.labels,
        settings=student.settings(**fitted).model_dump(),
        architecture=student.architecture,
        training={
            "export_disagreement": round(gap, 5),
            "teacher": options.teacher and Path(options.teacher).name,
        },
        scores={"dev": asdict(scores)},
    )
    files = network_files(student.network, exported["main"], student.tokens)
    job.save(
        manifest,
        files | {_GRAPH_FILES[name]: data for name, data in exported.items()},
        metric=scores.steering,
    )
    say(f"Saved {options.out}. On the dev set:\n{scores.table()}".rstrip())


def train(files: Sequence[StrPath], options: MatchOptions) -> None:
    job = Job(files, options)
    sources, dev = read_sources(files, options)
    job.options = options = _settled(options, sources)
    if job.is_finished((sources, dev)):
        return
    trained, random = [example for source in sources for example in source], Random(options.seed)
    _check_contrast(trained)
    base = load_base(options.base, form="bare", dropout=options.dropout)
    has_classes = trained[0].kind == "classes"
    student = Student(base, options, labels_of(trained + dev * has_classes), has_classes=has_classes)
    if student.tower and (options.whiten or 0) > student.tower.width:
        raise InputError(f"--whiten: the vectors have only {student.tower.width} dimensions.")
    teacher = open_teacher(options.teacher, options) if options.teacher else None
    if dev[0].kind == "sentences":
        dev = as_pairs(dev, teacher, random)
    if not student.tower and any(own[0].kind == "positives" for own in [dev, *sources]):
        embed = load("similarity", threads=options.threads).embed
        dev, *sources = (
            with_negatives(own, embed, random, count=_NEGATIVES) if own[0].kind == "positives" else own
            for own in [dev, *sources]
        )
        trained = [example for source in sources for example in source]
    if options.epochs != 0:
        job.train(
            student.network, _lessons(student, sources, teacher, options), lambda: _dev_score(student, dev)
        )
    _save(job, student, trained, dev, options)
