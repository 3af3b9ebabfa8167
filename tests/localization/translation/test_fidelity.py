import pytest

from seatau_harness.localization.translation.fidelity import wrong_length, wrong_numbers


@pytest.mark.parametrize(
    ("original", "translation"),
    [
        ("within 24 hours", "ภายใน ๒๔ ชั่วโมง"),
        ("It costs $1,628.50.", "Biayanya $1.628,50."),
        ("on May 20 at 3pm", "5月20日15:00"),
        ("1 adult and two bags", "một người lớn và 2 túi"),
        ("วันที่ 15 มีนาคม ๒๕๗๓", "on 15 March 2030"),
        ("on 05/12/2025", "pada 12-5-2025"),
    ],
)
def test_a_number_may_be_written_as_the_language_writes_it(original, translation):
    assert wrong_numbers(original, translation) is None


@pytest.mark.parametrize(
    ("original", "translation", "complaint"),
    [
        ("within 24 hours", "dalam 48 jam", "48 where the original has 24"),
        ("24 hours, or 24 days", "24 jam, atau 42 hari", "42 where the original has 24"),
        ("at most 5 people", "paling banyak 6 orang", "6 where the original has 5"),
        ("a fee of 2.5%", "biaya 25%", "25 where"),
        ("in 2025", "ในปี ๒๕๖๘", "2568 where"),
        ("within 24 hours", "dalam beberapa jam", "lacks the number 24"),
        ("within two hours", "dalam 48 jam", "48"),
    ],
)
def test_a_changed_or_lost_number_is_named(original, translation, complaint):
    assert complaint in wrong_numbers(original, translation)


def test_length_is_judged_in_either_direction_between_scripts():
    english, chinese = "word " * 60, "字" * 69
    assert wrong_length(english, chinese) is wrong_length(chinese, english) is None
    assert "shorter" in wrong_length(english, "k" * 69)
    assert "shorter" in wrong_length(english, "字" * 20)
    assert "shorter" in wrong_length(chinese, "word " * 5)
