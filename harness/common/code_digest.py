"""A digest of the code that an agent function or a strategy runs, as far as its source shows that.

It covers the statements of the function's module that the function needs, and every module of the
user's own that those import, and the prompt files that they read by name. Comments, layout and
installed libraries are not part of it.
"""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import blake2b, file_digest
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any

from seatau_harness.common.callables import name_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_PROMPTS = (".txt", ".md", ".prompt", ".j2", ".jinja", ".jinja2", ".json", ".yaml", ".yml", ".toml")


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
    texts += _files_read(needed, Path(file))
    package = module_name.partition(".")[0]
    waiting = list(_imported(needed, Path(file), package))
    while waiting:
        if (path := waiting.pop()) not in seen and (tree := _parsed(path)):
            seen.add(path)
            texts.append(ast.unparse(tree))
            texts += _files_read(tree.body, path)
            waiting += _imported(tree.body, path, package)
    return texts


def _files_read(statements: list[ast.stmt], file: Path) -> Iterator[str]:
    """Yield a digest of each prompt file that these statements read by name, and never write."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    values = {
        name: node.value
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for name in _targets(node)
    }
    read, written = set[tuple[str, ...]](), set[tuple[str, ...]]()
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        method = call.func if isinstance(call.func, ast.Attribute) else None
        verb = method.attr if method else getattr(call.func, "id", "")
        if verb not in ("open", "read_text", "read_bytes", "write_text", "write_bytes"):
            continue
        place, rest = ([method.value], call.args) if method else (call.args[:1], call.args[1:])
        modes = [*rest[:1], *(one.value for one in call.keywords if one.arg == "mode")]
        letters = {letter for mode in modes for text in _texts(mode, {}) for letter in text}
        writes = verb.startswith("write") or (verb == "open" and bool(letters & set("wax+")))
        (written if writes else read).update(tuple(_texts(one, values)) for one in place)
    for parts in read - written:
        for folder in (file.parent, Path()) if parts and parts[-1].endswith(_PROMPTS) else ():
            with suppress(OSError, ValueError), folder.joinpath(*parts).open("rb") as stream:
                yield file_digest(stream, blake2b).hexdigest()
                break


def _texts(node: ast.AST, values: dict[str, ast.expr]) -> Iterator[str]:
    """Yield the strings of an expression in order, with those of the names that it uses."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Name) and node.id in values:
        yield from _texts(values[node.id], {k: v for k, v in values.items() if k != node.id})
    for child in ast.iter_child_nodes(node):
        yield from _texts(child, values)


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
