"""`calculator`: work out a figure that a sentence can then state."""

from decimal import ROUND_HALF_UP, Context, Decimal

from pydantic import BaseModel

from magallanes.text import Json, one_line
from magallanes.tools.arithmetic import calculate
from magallanes.tools.base import Tool, ToolContext

_DECIMALS = 10  # significant ones


class CalculatorArguments(BaseModel, title="calculator"):
    """Arithmetic with + - * / ^ ( ). Put the working it returns in your sentence, and cite the inputs' passages."""

    expression: str


class Calculator(Tool[CalculatorArguments]):
    arguments = CalculatorArguments
    position = 4

    def run(self, args: CalculatorArguments, context: ToolContext) -> Json:
        result = _written(calculate(args.expression))
        return {"result": result, "working": f"({one_line(args.expression)} = {result})"}


def _written(value: Decimal) -> str:
    shown = Context(prec=_DECIMALS + max(value.adjusted() + 1, 0), rounding=ROUND_HALF_UP)
    return f"{shown.normalize(value):f}" if value else "0"


TOOLS = [Calculator()]
