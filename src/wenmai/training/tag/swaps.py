"""Varying tagged records: some entities give way to others of their type, with those nested in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from wenmai.data.tagged import Span, Tagged


def _mentions(record: Tagged) -> Iterator[tuple[Span, Tagged]]:
    """Each run of overlapping entities as a record of its own, after its extent and its first one's type."""
    ordered = sorted(record.spans, key=lambda span: (span.start, -span.end), reverse=True)
    while ordered:
        start, end, label = (run := [ordered.pop()])[0]
        while ordered and ordered[-1].start < end:
            run.append(ordered.pop())
            end = max(end, run[-1].end)
        inside = tuple(Span(span.start - start, span.end - start, span.label) for span in run)
        yield Span(start, end, label), Tagged(record.text[start:end], inside, None)


class Swapper:
    def __init__(self, records: Sequence[Tagged], share: float) -> None:
        self._share, self._mentions = share, defaultdict[str, list[Tagged]](list)
        for record in records:
            for span, mention in _mentions(record):
                self._mentions[span.label].append(mention)

    def __call__(self, record: Tagged, random: Random) -> Tagged:
        pieces, spans, done, length = [], [], 0, 0
        for span, mention in _mentions(record):
            if random.random() < self._share:
                mention = random.choice(self._mentions[span.label])
            pieces += [record.text[done : span.start], mention.text]
            length += span.start - done
            spans += [Span(length + start, length + end, label) for start, end, label in mention.spans]
            done, length = span.end, length + len(mention.text)
        return Tagged("".join([*pieces, record.text[done:]]), tuple(spans), None)
