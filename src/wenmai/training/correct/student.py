"""A corrector in PyTorch: made from a base, scored, and saved as a model folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from random import Random

from wenmai.data.pairs import Examples, Pair
from wenmai.errors import ModelError
from wenmai.runtime.folder import Manifest
from wenmai.runtime.graph import Feeds, Graph, OnnxGraph
from wenmai.runtime.tokens import Tokens
from wenmai.tasks.correct.corrector import LONGEST_WINDOW, Corrector, Settings
from wenmai.tasks.correct.doubts import DELETE, GAP, MASK, Network
from wenmai.tasks.correct.thresholds import cautious_threshold
from wenmai.text.characters import characters
from wenmai.training.bases import Base, restore
from wenmai.training.correct.doubter import Doubter, disagreement
from wenmai.training.correct.lessons import Course
from wenmai.training.correct.networks import ARCHITECTURES
from wenmai.training.correct.rehearsal import general_sentences
from wenmai.training.export.graph import TorchGraph, export_graph
from wenmai.training.job import GRAPH, WEIGHTS, network_files

_SHORTLIST, _GENERAL_SHORTLIST = 1024, 900
_LEAST_DEV_FOR_A_THRESHOLD = 300


def _shortlist(tokens: Tokens, texts: Sequence[str]) -> list[int]:
    """What a typed token must clearly beat to go undoubted: the commonest, in general and in `texts`."""
    counts = Counter(character for text in texts for character in text if character in characters())
    own = (character for character, _ in counts.most_common())
    ranked = dict.fromkeys([GAP, DELETE, *islice(characters(), _GENERAL_SHORTLIST), *own, *characters()])
    return [tokens.ids[token] for token in ranked if token in tokens.ids][:_SHORTLIST]


class Student:
    """`arch` and `threshold` are the base's unless given. `texts` are those that it will learn from."""

    def __init__(
        self,
        base: Base,
        *,
        arch: str | None = None,
        threshold: float | None = None,
        texts: Sequence[str] = (),
    ) -> None:
        if (kind := base.model.config.model_type) != "bert":
            raise ModelError(f"A corrector's base must be a BERT, and this is a {kind}.")
        if MASK not in base.tokens.ids or base.tokens.ids.keys().isdisjoint(characters()):
            raise ModelError("A corrector's base needs [MASK] and Chinese characters in its vocabulary.")
        if base.model.config.max_position_embeddings < LONGEST_WINDOW + 3:
            raise ModelError(f"A corrector's base must read at least {LONGEST_WINDOW + 3} tokens.")
        self._base, self._threshold_is_given = base, threshold is not None
        folder = base.folder if base.folder and base.folder.manifest.task == Corrector.task else None
        inherited = folder.settings(Settings) if folder else Settings()
        # The base's screen is not kept: it would clear the very typos that this run teaches.
        usual = inherited.screen.threshold_without if inherited.screen else inherited.threshold
        self._threshold = usual if threshold is None else threshold
        self._arch = arch or (folder.manifest.architecture.get("name") if folder else None) or "mlm"
        self.network = ARCHITECTURES[self._arch](
            base.model, _shortlist(base.tokens, texts), mask_id=base.tokens.ids[MASK], has_head=base.has_head
        )
        restore(self.network, {name: w for name, w in base.weights.items() if not name.startswith("base.")})

    def _corrector(self, graph: Graph) -> Corrector:
        return Corrector("student", Network(graph, self._base.tokens), self._threshold)

    def score(self, dev: Sequence[Pair]) -> float:
        return self._corrector(TorchGraph(Doubter(self.network))).evaluate(dev).f1

    def samples(self, texts: Sequence[str]) -> list[Feeds]:
        """Inputs like those to come, with errors and masks, for the exporter."""
        course = Course(Examples([], [*general_sentences(), *texts[:100]]), self._base.tokens, mask=0.02)
        random = Random(0)
        batches = sorted(course.epoch(1024, random), key=lambda batch: -len(batch.lessons))
        labelled = (course.feeds(batch, random) for batch in batches)
        return [{"ids": feeds["ids"], "lengths": feeds["lengths"]} for feeds in labelled]

    def export(self, dev: Sequence[Pair]) -> tuple[Manifest, dict[str, bytes]]:
        """The folder's content, with the export's scores on `dev`."""
        base, clean = self._base, [pair.target for pair in dev]
        graph, gap = export_graph(Doubter(self.network), self.samples(clean), disagreement)
        corrector = self._corrector(OnnxGraph(graph, "the exported graph"))
        # A network that knows its domain raises fewer false alarms there, and can afford to find more.
        if not self._threshold_is_given and len(clean) >= _LEAST_DEV_FOR_A_THRESHOLD:
            threshold = min(cautious_threshold(corrector, clean, most_changed=0.01), self._threshold)
            corrector = corrector.with_options(threshold=threshold)
        manifest = Manifest(
            task=Corrector.task,
            graphs={"main": GRAPH},
            weights=WEIGHTS,
            settings=Settings(threshold=corrector.threshold).model_dump(exclude_none=True),
            architecture={"name": self._arch, "transform": base.has_head, "encoder": base.config()},
            training={"export_disagreement": round(gap, 5)},
            scores=asdict(corrector.evaluate(dev)) if dev else {},
        )
        return manifest, network_files(self.network, graph, base.tokens)
