"""What a plan may cost, for a person to see before the research starts."""

from magallanes.graph.context import Context
from magallanes.graph.transcript import result_tokens
from magallanes.plan import Plan
from magallanes.text import counted

_OPENING, _REPLY = 3000, 400  # tokens, about
_CLOSING_CALLS = 4  # to write, check and mend a section


def estimate(context: Context, plan: Plan) -> str:
    """The plan's size, and a range: from a quarter of each section's turns to all, and half again for review."""
    most_turns = context.effort.section_turns
    size = (
        f"{counted(len(plan.sections), 'section')}, about {context.effort.words:,} words, up to {most_turns} turns each"
    )
    if context.models.is_keyless:
        return f"A deep run: {size}. The extractive model is free."
    low = _prompts(context, most_turns // 4) * len(plan.sections)
    high = _prompts(context, most_turns) * (len(plan.sections) * 3 // 2)
    cost = f"Roughly {sum(low) / 1e6:.1f} to {sum(high) / 1e6:.1f} million tokens"
    if price := context.price:
        least, most = (sum(price(size, _REPLY) for size in sizes) for sizes in (low, high))
        return f"A deep run: {size}. {cost}, or ${least:.2f} to ${most:.2f} before any discount for cached prompts."
    return f"A deep run: {size}. {cost}. No price is known for {context.models.chosen.name}."


def _prompts(context: Context, turns: int) -> list[int]:
    """The size of each of a section's prompts, if every turn adds one result."""
    bound = context.models.prompt_tokens
    return [min(_OPENING + turn * result_tokens(bound), bound) for turn in range(turns + _CLOSING_CALLS)]
