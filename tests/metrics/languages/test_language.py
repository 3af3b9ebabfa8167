import struct

import pytest

from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.languages.language import (
    LanguageDetector,
    find_detector_file,
    label_turns,
)


@pytest.fixture(scope="module")
def model():
    return LanguageDetector(find_detector_file(None))


def dense_model():
    """The layout of lid.176.bin in small: one word, which makes a text `pt-BR` rather than `xx`."""
    entries = [(b"</s>", 0), (b"__label__pt-BR", 1), (b"__label__xx", 1)]
    return b"".join(
        [
            struct.pack("<14id", 793712314, 12, 2, 5, 5, 1, 5, 1, 3, 3, 0, 0, 0, 100, 1e-4),
            struct.pack("<3i2q", 3, 1, 2, 3, -1),
            *(word + b"\0" + struct.pack("<qb", 1, kind) for word, kind in entries),
            struct.pack("<?2q2f", False, 1, 2, 1, 0),
            struct.pack("<?2q4f", False, 2, 2, 9, 0, 0, 0),
        ]
    )


def test_eligible_turns_of_both_sides_get_a_label_and_a_confidence(model):
    messages = [
        Message("assistant", "สวัสดีค่ะ\r\nมีอะไรให้ช่วยไหมคะ"),
        Message("user", "好的谢谢"),
        Message("tool", "This is a tool's reply."),
        Message("assistant"),
        Message("user", "Thank you very much \ud800 for your help\x00"),
        Message("assistant", "ZFA04Y, HAT170"),
        Message("user", " ###STOP###\n"),
    ]
    labels = label_turns(model, messages)
    assert [label.turn_idx for label in labels] == [0, 4, 5]
    assert [label.label for label in labels[:2]] == ["th", "en"]
    assert all(0 < label.confidence <= 1 for label in labels)


def test_the_name_tells_models_apart(model):
    assert model.name == "lid.176.ftz@8f3472cf"


def test_a_fetched_model_is_preferred_and_an_unquantised_one_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("SEATAU_CACHE", str(tmp_path))
    path = tmp_path / "models" / "lid.176.bin"
    path.parent.mkdir()
    path.write_bytes(dense_model())
    assert find_detector_file(None) == path
    assert LanguageDetector(path).label("any text")[0] == "pt"


def test_a_file_cut_anywhere_is_refused(model, tmp_path):
    path, small, real = tmp_path / "lid.176.bin", dense_model(), model.path.read_bytes()
    cuts = [small[:length] for length in range(len(small))]
    cuts += [real[:length] for length in (100, 100_000, 600_000, len(real) - 1)]
    for data in (*cuts, b"<!DOCTYPE html><title>404</title>", real + b"more"):
        path.write_bytes(data)
        with pytest.raises(InputError, match=r"lid\.176\.bin"):
            LanguageDetector(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        LanguageDetector(tmp_path / "nowhere.bin")
