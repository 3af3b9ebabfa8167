import importlib

from seatau_harness.localization.cells.vocabulary import Vocabulary
from seatau_harness.localization.packs.shapes import ToolReturns
from seatau_harness.localization.translation.from_code import fixed_messages

MODULE = '''
from seatau_harness import Domain, ToolError, Toolkit, read

@read
def look(db, key: str):
    """Look a parcel up."""
    if key not in db["parcels"]:
        raise ToolError(f"No parcel (of {len(db['parcels'])}) is called {key}.")
    return {"state": "ok", "id": f"P-{key}", "advice": "Come back tomorrow"}

POST = Domain("post", Toolkit("Tools", (look,)))
'''


def test_the_sentences_of_a_module_are_found_and_its_codes_are_not(tmp_path, monkeypatch):
    (tmp_path / "post_office.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    found = fixed_messages(importlib.import_module("post_office").POST)
    assert list(found["exact"]) == ["Come back tomorrow"]
    [template] = found["templates"].values()
    assert template["source"] == "No parcel (of {v1}) is called {v2}."
    template["localized"] = "{v2}: tiada antara {v1}"
    words = Vocabulary(templates=list(ToolReturns(**found).templates.values()))
    assert words.localize("No parcel (of 2) is called A.1.") == "A.1: tiada antara 2"
