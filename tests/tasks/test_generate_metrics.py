from statistics import fmean
from types import SimpleNamespace

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from wenmai.tasks.generate.metrics import score

TEXTS = st.text("研究的 aA", max_size=30)
CHARACTERS = SimpleNamespace(tokenize=lambda text: list("".join(text.split())))


@settings(max_examples=60)
@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=6))
def test_scores_equal_those_of_rouge_score_and_sacrebleu(pairs):
    targets, outputs = map(list, zip(*pairs, strict=True))
    found = score(targets, outputs)
    reference = RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=CHARACTERS)
    for name, own in ("rouge1", found.rouge_1), ("rouge2", found.rouge_2), ("rougeL", found.rouge_l):
        expected = fmean(reference.score(*pair)[name].fmeasure for pair in pairs)
        assert own == pytest.approx(100 * expected, abs=0.006)
    bleu = sacrebleu.corpus_bleu(outputs, [targets], tokenize="char", smooth_method="none")
    assert found.bleu == pytest.approx(bleu.score, abs=0.006)


def test_a_worked_example():
    found = score(["基于Web的系统", "好"], ["基于 web 的系统研究", "好"])
    assert (found.rouge_l, found.exact, found.length) == (88.89, 50, 122.22)
    assert found.bleu > 0
    assert "ROUGE-L" in found.table()
