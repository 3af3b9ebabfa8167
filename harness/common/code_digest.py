"""A digest of the code that an agent function or a strategy runs, as far as its source shows that.

It covers the statements of the function's module that the function needs, and every module of the
user's own that those import. Comments, layout and installed libraries are not part of it.
"""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any

from seatau_harness.common.callables import name_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def code_digest(function: Any, name: str = "") -> str:
    """`name` is the `module:name` by which the function was loaded, if it was."""
    texts = set(_bound_values(function))
    while isinstance(function, partial):
        function = function.func
    for place in {name_of(function), name}:
        module, _, qualified = place.partition(":")
        if sources := _sources(module, qualified.partition(".")[0]):
            texts.update(sources)
        elif place != name:  # it was typed into a notebook or a prompt
            texts.add(_compiled(function))
    return blake2b(repr(sorted(texts)).encode(), digest_size=8).hexdigest()


def _bound_values(function: Any) -> Iterator[str]:
    while isinstance(function, partial):
        for key, value in (*enumerate(function.args), *function.keywords.items()):
            if isinstance(value, str | int | float):
                yield f"{key}={value!r}"
        function = function.func


def _sources(module_name: str, name: str) -> list[str]:
    module = sys.modules.get(module_name)
    if not (file := getattr(module, "__file__", None)) or not (tree := _parsed(Path(file))):
        return []
    needed = _needed_by(name, tree.body)
    texts, seen = [ast.unparse(ast.Module(needed, []))], {Path(file)}
    package = module_name.partition(".")[0]
    waiting = list(_imported(needed, Path(file), package))
    while waiting:
        if (path := waiting.pop()) not in seen and (tree := _parsed(path)):
            seen.add(path)
            texts.append(ast.unparse(tree))
            waiting += _imported(tree.body, path, package)
    return texts


def _parsed(path: Path) -> ast.Module | None:
    with suppress(OSError, SyntaxError, ValueError):
        return ast.parse(path.read_bytes())
    return None


def _needed_by(name: str, statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements that make or change `name`, or anything that those use."""
    targets = [set(_targets(statement)) for statement in statements]
    names, chosen = {name, "*"}, set[int]()
    while new := {index for index, own in enumerate(targets) if own & names} - chosen:
        chosen |= new
        nodes = (node for index in new for node in ast.walk(statements[index]))
        names |= {node.id for node in nodes if isinstance(node, ast.Name)}
    return [statements[index] for index in sorted(chosen)]


def _targets(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement binds, or may change as `tools.append(one)` does."""
    match node:
        case _ if isinstance(node, _DEFINITIONS):
            yield node.name
            yield from (name for one in node.decorator_list for name in _owner(one))
        case ast.alias():
            yield (node.asname or node.name).partition(".")[0]
        case ast.Name(ctx=ast.Store()):
            yield node.id
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            yield from _owner(node)
        case ast.Expr(value=ast.Call() as call):
            if "asyncio" not in (owners := list(_owner(call))):  # that starts the script
                yield from owners
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _targets(child)


def _owner(node: ast.expr) -> Iterator[str]:
    """Yield the object whose method, attribute or item this is, if it has a name."""
    inner = node.func if isinstance(node, ast.Call) else node
    if isinstance(inner, ast.Attribute | ast.Subscript):
        yield from [inner.value.id] if isinstance(inner.value, ast.Name) else _owner(inner.value)


def _imported(statements: Iterable[ast.stmt], file: Path, package: str) -> Iterator[Path]:
    """Yield the files that these statements may import, without importing any."""
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        level = getattr(node, "level", 0)
        for parts in (name.split(".") for name in names):
            folders = file.parents[level - 1 : level] if level else _own_folders(parts[0], package)
            for folder in folders:
                for end in range(1, len(parts) + 1):
                    stem = folder.joinpath(*parts[:end])
                    yield from (stem.with_suffix(".py"), stem / "__init__.py")


def _own_folders(top: str, package: str) -> list[Path]:
    """Return the folders that hold a top-level module, unless it is an installed library."""
    spec = None
    with suppress(ImportError, ValueError):
        spec = find_spec(top) if top not in (*sys.stdlib_module_names, "seatau_harness") else None
    if not spec:
        return []
    folders = [Path(one).parent for one in spec.submodule_search_locations or [spec.origin or ""]]
    installed = {"site-packages", "dist-packages"}
    return [one for one in folders if top == package or not installed & set(one.parts)]


def _compiled(function: Any) -> str:
    kind = function if isinstance(function, type) else type(function)
    parts = [function] if inspect.isroutine(function) else vars(kind).values()
    seen, waiting, texts = set(), [inspect.unwrap(one) for one in parts if callable(one)], []
    while waiting:
        if (one := waiting.pop()) not in seen and hasattr(one, "__code__"):
            seen.add(one)
            for code in _codes(one.__code__):
                plain = [value for value in code.co_consts if isinstance(value, str | int | float)]
                texts.append(repr((code.co_code, code.co_names, plain)))
                for used in map(one.__globals__.get, code.co_names):
                    if isinstance(used, str):
                        texts.append(used)
                    elif inspect.isfunction(used) and used.__module__ == one.__module__:
                        waiting.append(used)
    return "\n".join(texts)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from _codes(value)
