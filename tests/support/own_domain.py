"""The bank that `domain new` writes, for tests to edit."""

import sys
from pathlib import Path

from seatau_harness.authoring.new_domain import new_domain
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.cells.matrix import baseline_cell
from seatau_harness.localization.packs.pack import open_pack

BANK = "bank_domain:BANK"
CHOSEN = ("--data", ".", "--domains", BANK)
TOOLS, DOMAIN = Path("bank_domain.py"), Path("tau2/domains/bank/domain.yaml")


def forget_modules(monkeypatch):
    """Each test has a module of the same name."""
    monkeypatch.setattr(sys, "path", [one for one in sys.path if not (Path(one) / TOOLS).exists()])
    sys.modules.pop(TOOLS.stem, None)


def write_bank(folder, monkeypatch):
    forget_modules(monkeypatch)
    monkeypatch.chdir(folder)
    new_domain("bank", "th", Path())


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def bank_cell(**options):
    pack = open_pack(".")
    return compile_cell(pack, baseline_cell(pack, BANK), **options)
