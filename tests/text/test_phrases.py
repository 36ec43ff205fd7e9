from random import Random

from wenmai.text.phrases import usual_share


def test_a_typo_breaks_the_phrases_that_touch_it():
    assert usual_share("今天心情很好", 2, 3, 3) == 1
    assert usual_share("今天新情很好", 2, 3, 3) < 0.5


def test_anything_but_a_chinese_character_counts_as_the_end_of_the_text():
    shares = {
        usual_share(f"{edge}我们{edge}", len(edge), len(edge) + 2, 3) for edge in ["", "，", "🎉", "\ud800"]
    }
    assert shares == {1}


def test_the_filter_is_seldom_wrong_about_nonsense():
    random = Random(0)
    texts = ["".join(chr(random.randrange(0x4E00, 0xA000)) for _ in range(7)) for _ in range(500)]
    assert sum(usual_share(text, 3, 4, 4) for text in texts) / 500 < 0.04
