"""Reads and writes YAML so that a value is what its writer typed.

YAML 1.1 takes `no` for false, `2026-01-31` for a date, `12:30` for 750 and `0123` for 83. Here only
JSON's own spellings are numbers, booleans or null, and every key is text.
"""

import re
from typing import Any

import yaml
from yaml.constructor import ConstructorError

MOST_VALUES = 5_000_000  # once aliases are written out
_TAG = "tag:yaml.org,2002:"
_SPELLINGS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)\.[0-9]+",
    "merge": "<<",
}
_CUT_BY_COMMENT = re.compile(r"[ \t]+#[^\s#]")
_CUT_BY_COMMA = re.compile(r",[0-9]{3}(?![0-9])")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{2}0")  # 14.700, whose 0 a fraction would lose


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + kind, re.compile(f"(?:{text})$")) for kind, text in _SPELLINGS.items()]
    }

    def construct_scalar(self, node: Any) -> Any:
        end = node.end_mark
        if not getattr(node, "style", "") and _CUT_BY_COMMENT.match(end.buffer, end.pointer):
            raise _error(node, "# starts a comment: put the text in quotes, or a space after the #")
        is_split = node.tag == _TAG + "int" and _CUT_BY_COMMA.match(end.buffer, end.pointer)
        if is_split or (node.tag == _TAG + "float" and _GROUPED.fullmatch(node.value)):
            raise _error(node, "write thousands with no separator, and a space between two numbers")
        return super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
                if key.value in seen:
                    raise _error(key, f"the key {key.value!r} is there twice")
                seen.add(key.value)
                key.tag = _TAG + "str"
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML 1.1 leaves `089` bare, and editors would show it as a number.
        style = "|" if "\n" in text else "'" if text.isdigit() else None
        return self.represent_scalar(_TAG + "str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def load(text: str) -> Any:
    """Return the document's value. Raises `yaml.YAMLError`, or `RecursionError` for a cycle."""
    loader = _Loader(text)
    if (node := loader.get_single_node()) is None:
        return None
    if _size(node, {}) > MOST_VALUES:
        raise _error(node, f"it holds more than the limit of {MOST_VALUES:,} values")
    return loader.construct_document(node)


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        is_mapping = isinstance(node, yaml.MappingNode)
        children = [child for pair in node.value for child in pair] if is_mapping else node.value
        known[id(node)] = 1 + sum(_size(child, known) for child in children)
    return known[id(node)]


def _error(node: yaml.Node, problem: str) -> ConstructorError:
    return ConstructorError(problem=problem, problem_mark=node.start_mark)
