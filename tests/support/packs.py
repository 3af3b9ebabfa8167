"""Packs and checkouts to test with, all made from the starter pack."""

import json
import re

from seatau_harness.localization.fetching.checkout import PROMPT_SOURCES, checkout_path
from seatau_harness.localization.packs.contents import Held
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.tree import Tree

RETAIL = "tau2/domains/retail"


def files_of(pack, *, under=""):
    """The pack's files, without the domains outside `under`."""
    names = (n for n in pack.files() if n.startswith(under) or not n.startswith("tau2/domains/"))
    return {name: pack.read(name) for name in names}


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(data))
    return folder


def as_bytes(data):
    if isinstance(data, bytes):
        return data
    return (data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)).encode()


def edited(pack, changes):
    """A pack in memory. A change is bytes, text, a JSON value, or None to remove the file."""
    files = files_of(pack, under=RETAIL if all("/telecom/" not in n for n in changes) else "")
    contents = {n: Held(as_bytes(d)) for n, d in (files | changes).items() if d is not None}
    return Pack(Tree("edited", contents))


TOOLS_SOURCE = """
raise SystemExit("this file must never be run")

class Tools(Base):
    def helper(self):
        "Not a tool."
"""
RECORDS_SOURCE = '''
Reason = Literal["no longer needed", "ordered by mistake"]

class Colour(str, Enum):
    RED = "red"

class Box(BaseModel):
    """Holds things."""

    colour: Colour = Field(Colour.RED, description="Its " "colour")
    size: Optional[Literal["big"]] = None
'''


def checkout_files(pack):
    """A checkout with the pack's retail data in English and Thai, and Python files for the rest."""
    languages = {code: pack.parse("seatau/languages.json")[code] for code in ("en", "th")}
    files = {
        checkout_path(name): data
        for name, data in files_of(pack, under=RETAIL).items()
        if not re.search("/(en|vi|id|zh|tl)/|/[345]lang|prompts|PROVENANCE", name)
    } | {"data/seatau/languages.json": as_bytes(languages)}
    sources = {
        "src/tau2/domains/retail/data_model.py": RECORDS_SOURCE,
        "src/tau2/domains/retail/tools.py": TOOLS_SOURCE,
    }
    for name, doc in pack.parse(f"{RETAIL}/en/tools.json").items():
        method = f"    @is_tool(Kind.READ)\n    def {name}(self):\n        {doc!r}\n"
        sources["src/tau2/domains/retail/tools.py"] += method
    for key, (path, symbol) in PROMPT_SOURCES.items():
        sources[path] = sources.get(path, "") + _assignment(symbol, pack.prompt(key))
    return files | {path: text.encode() for path, text in sources.items()} | {"LICENSE": b"MIT"}


def _assignment(symbol, text):
    *scopes, name = symbol.split(".")
    if name == "user_prompt":  # the second variable of the method that was just written
        return f"        {name} = {text!r}\n"
    heads = [
        f"def {scope}():" if depth else f"class {scope}:" for depth, scope in enumerate(scopes)
    ]
    lines = [*heads, repr(text) if name == "__doc__" else f"{name} = {text!r}"]
    return "".join(f"{'    ' * depth}{line}\n" for depth, line in enumerate(lines))


def upstream_files(pack):
    """That checkout as tau2-bench would have it: in English, with no part of SEATauBench."""
    files = checkout_files(pack)
    return {path: data for path, data in files.items() if not re.search("/seatau/|/th/", path)}
