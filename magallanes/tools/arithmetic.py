"""Decimal arithmetic over a parsed expression. Nothing is executed, and every size is bounded."""

import ast
import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, DecimalException, localcontext

from magallanes.errors import ToolError
from magallanes.text import one_line

LONGEST = 200  # characters, which also bounds the nesting
NUMBER = re.compile(r"\d+(?:\.\d+)?|\.\d+")
_ARITHMETIC = Context(prec=40, Emax=30, Emin=-30, rounding=ROUND_HALF_UP)
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})
_ALPHABET = re.compile(r"[0-9.+\-*/() ]+")
_OPERATORS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_HOW = "Use plain numbers such as 1234.5, brackets and + - * / ^."


def calculate(expression: str) -> Decimal:
    if len(expression) > LONGEST:
        raise ToolError(f"The expression is over {LONGEST} characters. Work it out in steps.")
    source = one_line(expression).translate(_SIGNS)
    try:
        if not _ALPHABET.fullmatch(source) or re.search(r"[\d.)] ?\(", source):
            raise SyntaxError
        with localcontext(_ARITHMETIC):
            value = _value(ast.parse(source, mode="eval").body, source)
        if not value.is_finite():
            raise ZeroDivisionError
    except SyntaxError:
        raise ToolError(f"That is not arithmetic. {_HOW}") from None
    except ZeroDivisionError:
        raise ToolError("That divides by zero.") from None
    except DecimalException:
        raise ToolError(f"The result is undefined, or over 10^{_ARITHMETIC.Emax}.") from None
    return value


def _value(node: ast.expr, source: str) -> Decimal:
    match node:
        case ast.Constant(int() | float()):
            return +Decimal(source[node.col_offset : node.end_col_offset])  # as typed: a float would lose digits
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(operand, source))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, source), _value(right, source))
    raise SyntaxError
