"""From the network's doubts to edits: weigh the rivals at each place, accept the best, and look again."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import exp, log
from pathlib import Path
from typing import NamedTuple

from wenmai.tasks.correct.candidates import Candidate, Evidence, candidates_at, insertions_at
from wenmai.tasks.correct.doubts import GAP, Doubt, Network
from wenmai.tasks.correct.meaning import contrast
from wenmai.tasks.correct.results import Edit, apply_edits

WEIGHTS_FILE = Path(__file__).with_name("evidence.json")  # fitted by recipes/evidence.py
_WEIGHTS: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())

_ROUNDS = 3
_LEAST_GAP = 0.05  # filling a gap takes a run of the network
_NEAR = 3  # edits this close may be two cures for one error
_LEAST_ALTERNATIVE = 0.02


class Contest(NamedTuple):
    """The rival edits at one place, and the evidence for changing nothing."""

    candidates: list[Candidate]
    unchanged: Evidence


@dataclass
class Draft:
    """A window of simplified text and the edits accepted in it so far."""

    source: str
    may_change: Callable[[int, int], bool]
    edits: list[Edit] = field(default_factory=list)

    def source_offset(self, start: int, end: int) -> int | None:
        """Where `start:end` of the edited text begins in the source; None if it meets an earlier edit."""
        shift = 0
        for edit in self.edits:
            first, last = edit.start + shift, edit.start + shift + len(edit.new)
            if end < first or (end == first and start < end):
                break
            if start < last or start == end == last:
                return None
            shift += len(edit.new) - len(edit.old)
        return start - shift


def contests(network: Network, texts: Sequence[str]) -> list[list[Contest]]:
    """For each text, every place where some edit is possible."""
    found: list[list[Contest]] = [[] for _ in texts]
    gaps = []
    for index, doubts in network.doubts(texts):  # weighed here while other batches still run
        found[index] += _contests_over_characters(texts[index], doubts)
        for offset, doubt in doubts.items():
            if doubt.options.get(GAP, 0) >= _LEAST_GAP:
                gaps.append((index, offset, doubt.options[GAP]))
    fillers = network.fillers([(texts[index], offset) for index, offset, _ in gaps])
    for (index, offset, gap), options in zip(gaps, fillers, strict=True):
        if candidates := insertions_at(texts[index], offset, gap, options):
            found[index].append(_contest(candidates, 1 - gap))
    return found


def _contests_over_characters(text: str, doubts: dict[int, Doubt]) -> Iterator[Contest]:
    for offset, doubt in doubts.items():
        if candidates := candidates_at(text, offset, doubts):
            # Belief in an edit that is ruled out, such as 他 to 她, must not pass to the next best.
            ruled_out = sum(p for new, p in doubt.options.items() if contrast(text[offset], new))
            yield _contest(candidates, doubt.kept + ruled_out)


def _contest(candidates: list[Candidate], kept: float) -> Contest:
    unclaimed = max(1 - sum(candidate.probability for candidate in candidates), kept)
    return Contest(candidates, {"kept": log(kept + 1e-4), "unclaimed": log(unclaimed + 1e-4)})


def _odds(evidence: Evidence) -> float:
    return exp(sum(_WEIGHTS[name] * value for name, value in evidence.items()))


def _winner(text: str, contest: Contest) -> Edit:
    odds = [_odds(candidate.evidence) for candidate in contest.candidates]
    total = sum(odds) + _odds(contest.unchanged)
    (best_odds, best), *rest = sorted(zip(odds, contest.candidates, strict=True), key=lambda pair: -pair[0])
    others = tuple(c.new for o, c in rest if c.end == best.end and o / total >= _LEAST_ALTERNATIVE)
    return Edit(
        best.start,
        best.end,
        text[best.start : best.end],
        best.new,
        round(best_odds / total, 4),
        best.kind,
        others,
    )


def _revise(draft: Draft, proposals: list[Edit], threshold: float) -> bool:
    """Accept what is safe to accept at once. True if the rest deserves a look in the corrected context."""
    accepted: list[Edit] = []
    waiting = False
    for edit in sorted(proposals, key=lambda edit: (-edit.score, -edit.start)):
        start = draft.source_offset(edit.start, edit.end)
        if start is None or not draft.may_change(start, start + len(edit.old)):
            continue
        edit = Edit(
            start, start + len(edit.old), edit.old, edit.new, edit.score, edit.kind, edit.alternatives
        )
        if any(edit.start < other.end and other.start < edit.end for other in accepted):
            continue
        crowded = any(abs(edit.start - other.start) <= _NEAR for other in accepted)
        if edit.score >= threshold and not crowded:
            accepted.append(edit)
        else:
            waiting |= edit.score >= threshold * (0.1 if crowded else 0.6)
    draft.edits = sorted(draft.edits + accepted, key=lambda edit: (edit.start, edit.end))
    return waiting and bool(accepted)


def decode(network: Network, drafts: Sequence[Draft], threshold: float) -> None:
    """Fill in each draft's edits."""
    for _ in range(_ROUNDS):
        if not drafts:
            break
        texts = [apply_edits(draft.source, draft.edits) for draft in drafts]
        drafts = [
            draft
            for draft, text, places in zip(drafts, texts, contests(network, texts), strict=True)
            if _revise(draft, [_winner(text, contest) for contest in places], threshold)
        ]
