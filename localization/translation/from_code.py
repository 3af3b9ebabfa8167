"""What a domain of one's own says in its Python code: enum values, replies and errors.

Each is given in the form of the file that a pack would otherwise hold for it.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.domain import Domain
from seatau_harness.localization.translation.slots import strings

_PROSE = re.compile(r"[^\W\d] +[^\W\d]|[^\W\d\x00-\x7f]")  # and no code such as `ok`


def value_sets(domain: Domain) -> Json:
    """Return the enums of the agent's tools, as `data_model.json` lists them."""
    found = {}
    for tool in domain.agent.tools:
        schemas = tool.parameters["properties"] | tool.parameters.get("$defs", {})
        for name, schema in schemas.items():
            if values := dict.fromkeys(enum_values(schema)):
                listed = [{"canonical": value, "localized": value} for value in values]
                found[f"{tool.name}.{name}"] = {"values": listed}
    return {"value_sets": found} if found else {}


def enum_values(schema: Any) -> Iterator[str]:
    return (text for steps, text in strings(schema) if steps[-2:-1] == ("enum",))


def fixed_messages(domain: Domain) -> Json:
    """Return the sentences in the tools' modules, as `tool_returns.json` lists them.

    Only a reply that is one of them is ever replaced, so one that is no reply does no harm.
    """
    tools = (tool for toolkit in domain.toolkits.values() for tool in toolkit.tools)
    found: Json = {"exact": {}, "templates": {}}
    for module in filter(None, dict.fromkeys(inspect.getmodule(tool.run) for tool in tools)):
        try:
            tree = ast.parse(inspect.getsource(module))
        except (OSError, TypeError):
            raise InputError(f"The source of {module.__name__} cannot be read.") from None
        for parts in _strings(tree):
            if not _PROSE.search("x".join(parts)) or not re.search(r"[^\W\d]{2}", "".join(parts)):
                continue
            source = parts[0] + "".join(f"{{v{n}}}{part}" for n, part in enumerate(parts[1:], 1))
            entry = {"source": source, "localized": source}
            if parts[1:]:
                groups = (f"(?P<v{n}>.*?){re.escape(part)}" for n, part in enumerate(parts[1:], 1))
                entry["pattern"] = rf"(?s){re.escape(parts[0])}{''.join(groups)}\Z"
            found["templates" if parts[1:] else "exact"][source] = entry
    # The first that fits is used, so the one with the most fixed text goes first.
    found["templates"] = dict(sorted(found["templates"].items(), key=lambda item: -len(item[0])))
    return found if any(found.values()) else {}


def _strings(node: ast.AST) -> Iterator[list[str]]:
    """Each string, as the parts between an f-string's values. Docstrings are left out."""
    match node:
        case ast.Expr(value=ast.Constant()):
            pass
        case ast.Constant(value=str(text)):
            yield [text]
        case ast.JoinedStr(values=values):
            parts = [""]
            for value in values:
                if isinstance(value, ast.Constant):
                    parts[-1] += str(value.value)
                else:
                    parts.append("")
            yield parts
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _strings(child)
