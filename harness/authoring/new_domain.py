"""Writes a small working domain to edit, and says how to run it."""

import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import orjson

from seatau_harness.common.atomic import replacing
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import parse_yaml
from seatau_harness.domains.domain import domain_names
from seatau_harness.localization.packs.domain_yaml import domain_schema
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import starter_pack

SCHEMA = ".domain.schema.json"
_TEMPLATE = "new_domain.yaml"


def new_domain(name: str, language: str, out: Path) -> list[str]:
    """Write the domain's files, none of which may exist. Returns the lines to print."""
    if not re.fullmatch("[a-z][a-z0-9_]{0,63}", name):
        raise InputError(f"{name!r} cannot name a domain. Use a to z, digits and _, as in my_bank.")
    if name in domain_names():
        raise InputError(f"A domain named {name!r} is installed. Choose another name.")
    source = starter_pack().language(language)
    template = parse_yaml((files("seatau_harness.data") / _TEMPLATE).read_bytes(), _TEMPLATE)
    texts = template["texts"].get(source.code, template["texts"][ENGLISH])
    slots = texts | {"name": name, "object": name.upper(), "language": source.code}
    written = {
        out / Template(path).substitute(slots): Template(text).substitute(slots).encode()
        for path, text in template["files"].items()
    }
    if taken := [str(path) for path in written if path.exists()]:
        raise InputError(f"Nothing was written, so as to keep {', '.join(taken)}.")
    schema = orjson.dumps(domain_schema(), option=orjson.OPT_APPEND_NEWLINE)
    for path, data in (written | {out / SCHEMA: schema}).items():
        with replacing(path) as file:
            file.write(data)

    lines = ["Wrote a small bank to edit:", *(f"  {path}" for path in written)]
    if source.code not in template["texts"]:
        lines.append(f"Its example texts are in English: write yours in {source.display_name}.")
    chosen = f"--data . --domains {name}_domain:{name.upper()}"
    other = "th" if source.code == ENGLISH else ENGLISH
    return [
        *lines,
        "\nCheck it, and run it with models that need no key:",
        f"  cd {shlex.quote(str(out))}",
        f"  seatau-harness data check {chosen}",
        f"  seatau-harness sweep {chosen} --scenarios source l2_interaction --languages {other} "
        "--agent-llm scripted/gold scripted/idle --user-llm scripted/gold "
        "--judge-llm scripted/gold",
    ]
