"""The English texts that a checkout keeps in Python files. They are parsed, and never run."""

import ast
import warnings
from collections.abc import Iterator
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import MEGABYTE, check_size, decode_text
from seatau_harness.common.jsontext import Json

SOURCE_LIMIT = 2 * MEGABYTE
_Scope = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def parse_python(data: bytes, name: str) -> ast.Module:
    check_size(name, len(data), SOURCE_LIMIT)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the file's own escapes
            return ast.parse(decode_text(data, name), name)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{name} is not valid Python: {error}.") from None


# Prompts


def text_of(module: ast.Module, symbol: str) -> str | None:
    """`NAME`, `Class.method.variable` or `Class.method.__doc__`; None if it is not plain text."""
    *path, name = symbol.split(".")
    scope: _Scope = module
    for step in path:
        inner = (n for n in ast.walk(scope) if isinstance(n, _SCOPES) and n.name == step)
        if (found := next(inner, None)) is None:
            return None
        scope = found
    if name == "__doc__":
        return ast.get_docstring(scope, clean=False)
    known = _constants(module)
    return (known if scope is module else _constants(scope, known)).get(name)


def _constants(scope: _Scope, outer: dict[str, str] | None = None) -> dict[str, str]:
    """The texts that a scope assigns. A name whose last value is not plain text is left out."""
    known: dict[str, str] = {}
    for name, value in _assignments(scope):
        text = _text(value, (outer or {}) | known)
        if text is None or len(text) > SOURCE_LIMIT:
            known.pop(name, None)
        else:
            known[name] = text
    return known


def _assignments(scope: _Scope) -> Iterator[tuple[str, ast.expr]]:
    for node in scope.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                yield name, value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                yield name, value
            case ast.AugAssign(target=ast.Name(id=name), op=op, value=value):
                yield name, ast.BinOp(ast.Name(name), op, value)


def _text(node: ast.expr, known: dict[str, str]) -> str | None:
    """An f-string keeps a `{slot}` for each name that is filled in at run time."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id=name):
            return known.get(name)
        case ast.FormattedValue(value=ast.Name(id=name)):
            return known.get(name, f"{{{name}}}")
        case ast.JoinedStr(values=parts):
            return _joined(parts, known)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _joined([left, right], known)
        case ast.Call(func=ast.Attribute(value=value, attr="strip"), args=[]):
            inner = _text(value, known)
            return inner and inner.strip()
    return None


def _joined(parts: list[ast.expr], known: dict[str, str]) -> str | None:
    texts = [_text(part, known) for part in parts]
    return None if None in texts else "".join(filter(None, texts))


# Tools


def tool_docstrings(module: ast.Module) -> dict[str, str]:
    """Tool name -> its docstring as written, indentation included."""
    return {
        method.name: ast.get_docstring(method, clean=False) or ""
        for node in module.body
        if isinstance(node, ast.ClassDef)
        for method in node.body
        if isinstance(method, ast.FunctionDef)
        and any(_name(decorator) == "is_tool" for decorator in method.decorator_list)
    }


def _name(node: ast.expr) -> str | None:
    """`x` for `x`, `module.x`, `x(...)` and `x[...]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return _name(inner)
    return None


# Records


def schema_file(module: ast.Module, path: str) -> Json:
    """A module's records and value sets, in the form of a language folder's `data_model.json`."""
    models: Json = {}
    value_sets: Json = {}
    constants = _constants(module)
    for node in module.body:
        if isinstance(node, ast.Assign) and (values := _literals(node.value)):
            value_sets[ast.unparse(node.targets[0])] = _value_set("literal", values)
        elif isinstance(node, ast.ClassDef):
            docstring = ast.get_docstring(node)
            described = {"description": docstring} if docstring else {}
            if any((_name(base) or "").endswith("Enum") for base in node.bases):
                value_sets[node.name] = _enum(node) | described
            else:
                models[node.name] = {"fields": _fields(node, value_sets, constants)} | described
    return {"kind": "schema", "source_file": path, "models": models, "value_sets": value_sets}


def _fields(record: ast.ClassDef, value_sets: Json, constants: dict[str, str]) -> Json:
    """Also adds to `value_sets` those that a field declares inline."""
    fields: Json = {}
    for node in record.body:
        if not (isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)):
            continue
        name, annotation = node.target.id, ast.unparse(node.annotation)
        field = fields[name] = {"annotation": annotation}
        if description := _description(node, constants):
            field["description"] = description
        if annotation in value_sets:
            field["value_set"] = annotation
        elif values := _literals(node.annotation):
            field["value_set"] = f"{record.name}.{name}"
            owner = {"owner_model": record.name, "owner_field": name}
            value_sets[field["value_set"]] = _value_set("literal", values) | owner
    return fields


def _description(field: ast.AnnAssign, constants: dict[str, str]) -> str | None:
    calls = (n for n in ast.walk(field) if isinstance(n, ast.Call) and _name(n) == "Field")
    texts = (word.value for call in calls for word in call.keywords if word.arg == "description")
    return next((_text(text, constants) for text in texts), None)


def _literals(annotation: ast.expr) -> list[str]:
    found = (n for n in ast.walk(annotation) if isinstance(n, ast.Subscript))
    return [
        node.value
        for literal in found
        if _name(literal) == "Literal"
        for node in ast.walk(literal.slice)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]


def _enum(node: ast.ClassDef) -> Json:
    members = {name: text for name, value in _assignments(node) if (text := _text(value, {}))}
    found = _value_set("enum", list(members.values()))
    for value, member in zip(found["values"], members, strict=True):
        value["member"] = member
    return found


def _value_set(kind: str, values: list[str]) -> dict[str, Any]:
    return {"kind": kind, "values": [{"canonical": v, "localized": v} for v in values]}
