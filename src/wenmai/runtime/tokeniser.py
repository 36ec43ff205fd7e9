"""Many texts to token ids, quickly, where no offsets are needed."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from wenmai.runtime.tokens import Tokens

Ids = NDArray[np.int32]

PARAGRAPH_END, DOCUMENT_END = -1, -2
_IN_A_RUN, _NOT_YET_MET = -3, -4
_LOOKED_UP = (
    range(0x21, 0x7F),
    range(0x2010, 0x2030),
    range(0x3001, 0x3020),
    range(0x4E00, 0xA000),
    range(0xFF01, 0xFF60),
)


class Tokeniser:
    """Gives exactly the library's ids.

    BERT's tokenizer makes each Chinese character and punctuation mark a token, whatever stands beside it.
    Those are looked up in a table, and only the runs of other characters go to the library.
    """

    def __init__(self, tokens: Tokens) -> None:
        self._library = library = Tokenizer.from_str(tokens.definition)
        library.no_truncation()
        library.no_padding()
        library.encode_special_tokens = True
        self._table = np.full(0x110000, _IN_A_RUN, np.int32)
        self._table[ord("\n")] = PARAGRAPH_END
        if (
            isinstance(library.normalizer, BertNormalizer)
            and isinstance(library.pre_tokenizer, BertPreTokenizer)
            and all(token.special for token in library.get_added_tokens_decoder().values())
        ):
            for codes in _LOOKED_UP:
                self._table[codes.start : codes.stop] = _NOT_YET_MET

    def _look_up(self, text: str) -> Ids:
        """The table is filled as characters are met: all of it would take longer than most jobs."""
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        new = list(map(chr, np.unique(codes[self._table[codes] == _NOT_YET_MET]).tolist()))
        for character, ids in zip(new, self._encode(new), strict=True):
            self._table[ord(character)] = (
                ids[0] if len(ids) == 1 and self._stands_alone(character) else _IN_A_RUN
            )
        return self._table[codes]

    def _stands_alone(self, character: str) -> bool:
        normal = self._library.normalizer.normalize_str(f"a{character}a")
        words = [word for word, _ in self._library.pre_tokenizer.pre_tokenize_str(normal)]
        return words[::2] == ["a", "a"]

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [each.ids for each in self._library.encode_batch_fast(texts, add_special_tokens=False)]

    def __call__(self, paragraphs: Sequence[str]) -> Ids:
        """Each paragraph's ids and then PARAGRAPH_END. An empty one gives DOCUMENT_END."""
        text = "\n".join(paragraphs) + "\n"
        looked_up = self._look_up(text)
        in_a_run = looked_up == _IN_A_RUN
        edges = np.flatnonzero(np.diff(in_a_run, prepend=False)).reshape(-1, 2)
        runs = [text[start:end] for start, end in edges.tolist()]
        distinct = list(dict.fromkeys(runs))
        ids_of = dict(zip(distinct, self._encode(distinct), strict=True))
        counts = (~in_a_run).astype(np.int32)
        counts[edges[:, 0]] = [len(ids_of[run]) for run in runs]
        ids = np.repeat(looked_up, counts)
        ids[ids == _IN_A_RUN] = np.fromiter(chain.from_iterable(map(ids_of.__getitem__, runs)), np.int32)
        ends = ids == PARAGRAPH_END
        ids[ends & np.roll(ends, 1)] = DOCUMENT_END
        return ids

    def each(self, paragraphs: Sequence[str]) -> list[list[int]]:
        ids = self(paragraphs)
        flat, ends = ids.tolist(), np.flatnonzero(ids < 0).tolist()
        return [flat[before + 1 : end] for before, end in pairwise([-1, *ends])]
