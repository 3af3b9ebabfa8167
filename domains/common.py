"""The tools that several domains offer."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from seatau_harness.domains.state import Database
from seatau_harness.domains.tool import ToolError, generic

MAX_EXPRESSION_LENGTH = 1_000
MAX_INTEGER_BITS = 20_000

_ALLOWED = frozenset("0123456789+-*/(). ")


@generic
def transfer_to_human_agents(db: Database, summary: str) -> str:
    return "Transfer successful"


@generic
def calculate(db: Database, expression: str) -> str:
    """Python's arithmetic, worked out from the syntax tree with every number kept small."""
    if not _ALLOWED.issuperset(expression):
        raise ToolError("Invalid characters in expression")
    if len(expression) > MAX_EXPRESSION_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_EXPRESSION_LENGTH:,} characters")
    tree = ast.parse(expression.lstrip(" "), "<string>", "eval")
    return str(round(float(_evaluate(tree.body)), 2))


def _evaluate(root: ast.expr) -> Any:
    """Without recursion, so that a long sum does not depend on how deep the caller's stack is."""
    waiting, nodes = [root], []
    while waiting:
        nodes.append(node := waiting.pop())
        waiting += _operands(node)
    values: list[Any] = []
    for node in reversed(nodes):
        match node:
            case ast.Constant():
                values.append(node.value)
            case ast.Tuple():  # with no commas to be had, only `()`
                values.append(())
            case ast.UnaryOp():
                values.append(_OPERATORS[type(node.op)](values.pop()))
            case ast.BinOp():
                right = values.pop()
                values.append(_OPERATORS[type(node.op)](values.pop(), right))
            case _:  # `2(3)`
                raise ToolError(f"'{type(values.pop()).__name__}' object is not callable")
        if isinstance(values[-1], int):
            _check_bits(values[-1].bit_length())
    return values.pop()


def _operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp():
            return [node.left, node.right]
        case ast.UnaryOp():
            return [node.operand]
        case ast.Call():
            return [node.func]
    return []


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and exponent > 0:
        _check_bits((base.bit_length() - 1) * exponent)
    return base**exponent


def _check_bits(bits: int) -> None:
    if bits > MAX_INTEGER_BITS:
        raise ToolError("int too large to convert to float")


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: _power,
}
