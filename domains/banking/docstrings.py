"""What a model is told of a hidden tool, read from its docstring in the pack."""

import inspect
import re

_PARAMETER = re.compile(r"^ +(\w+) \((\w+)(, optional)?\): ?(.*)$", re.MULTILINE)


def description(docstring: str) -> str:
    return _sections(docstring)[0].strip()


def parameter_lines(docstring: str) -> str:
    lines = [
        f"  - {name}: {kind} ({'optional' if optional else 'required'}) - {text.strip()}"
        for name, kind, optional, text in _PARAMETER.findall(_sections(docstring)[1])
    ]
    return "\n".join(lines) or "  (no parameters)"


def returns(docstring: str) -> str:
    return docstring.partition("Returns:")[2].strip()


def _sections(docstring: str) -> tuple[str, str]:
    """The text before `Args:`, and the entries under it."""
    before, _, after = inspect.cleandoc(docstring).partition("\nArgs:")
    return before, after.partition("\nReturns:")[0]
