import pytest

from wenmai import InputError, pycorrector
from wenmai.pycorrector import ConfusionCorrector, Corrector, MacBertCorrector

SOURCE = "今天新情很好"
FIXED = {"source": SOURCE, "target": "今天心情很好", "errors": [("新", "心", 2)]}
UNCHANGED = {"source": SOURCE, "target": SOURCE, "errors": []}


@pytest.mark.parametrize(
    "make",
    [
        lambda: pycorrector,
        Corrector,
        MacBertCorrector,
        lambda: MacBertCorrector("shibing624/macbert4csc-base-chinese"),
    ],
    ids=["module", "kenlm", "macbert", "macbert-by-name"],
)
def test_results_have_pycorrectors_shape(make):
    corrector = make()
    assert corrector.correct(SOURCE) == FIXED
    assert corrector.correct_batch(iter(["", SOURCE])) == [{"source": "", "target": "", "errors": []}, FIXED]
    with pytest.raises(InputError, match="list"):
        corrector.correct_batch(SOURCE)


def test_positions_are_in_the_source_even_after_an_edit_changes_the_length():
    result = Corrector(custom_confusion_path_or_dict={"派森": "Python"}).correct(f"派森 😀。{SOURCE}")
    assert result["errors"] == [("派森", "Python", 0), ("新", "心", 7)]


def test_a_confusion_file_replaces_and_a_word_paired_with_itself_is_protected(tmp_path):
    (path := tmp_path / "confusion.txt").write_text("# 注释\n很好 极好 100\n新情\t新情\n", encoding="utf-8")
    corrector = Corrector(custom_confusion_path_or_dict=str(path))
    assert corrector.correct(SOURCE)["target"] == "今天新情极好"
    corrector.set_custom_confusion_path_or_dict({})
    assert corrector.correct(SOURCE) == FIXED


def test_the_confusion_corrector_makes_only_its_own_replacements():
    assert ConfusionCorrector({"很好": "好极了"}).correct_batch([SOURCE]) == [
        {"source": SOURCE, "target": "今天新情好极了", "errors": [("很好", "好极了", 4)]}
    ]


def test_custom_words_are_protected_for_that_corrector_alone(tmp_path):
    (path := tmp_path / "words.txt").write_text("新情 5\n", encoding="utf-8")
    assert Corrector(custom_word_freq_path=str(path)).correct(SOURCE) == UNCHANGED
    assert Corrector().correct(SOURCE) == FIXED


def test_only_macberts_threshold_is_a_probability():
    assert Corrector().correct(SOURCE, threshold=57) == FIXED
    assert MacBertCorrector().correct(SOURCE, threshold=0.5, max_length=2) == FIXED
    with pytest.raises(InputError, match="threshold"):
        MacBertCorrector().correct(SOURCE, threshold=57)


def test_options_are_never_dropped_in_silence():
    with pytest.warns(UserWarning, match="ignores language_model_path"):
        Corrector(language_model_path="people.klm")
    with pytest.raises(TypeError, match="custom_confusion"):
        Corrector(custom_confusion={})
