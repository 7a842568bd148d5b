"""A plan as Markdown, which a person can read, edit and hand back."""

import re

from magallanes.errors import InputError
from magallanes.plan import MOST_SECTIONS, Plan, ProposedPlan, ProposedSection
from magallanes.text import one_line

_HEADING = re.compile(r"^(##?)(?:[ \t]+(.*))?$", re.MULTILINE)
_ASSUMES, _DELIVERS, _NEEDS = "Assumes", "Delivers", "Needs"
_SHAPE = "A plan is one `# Title` line, then `## Section` lines, each over its goal. Mend the plan."


def plan_as_markdown(plan: Plan) -> str:
    parts = [f"# {plan.title}", _listed(_ASSUMES, plan.assumptions), _listed(_DELIVERS, plan.criteria)]
    for section in plan.sections:
        escape = "\\" if section.goal.startswith(("#", "\\", f"- {_NEEDS}:")) else ""
        goal = "" if section.goal == section.title else f"{escape}{section.goal}"
        lines = [f"## {section.title}", goal, _listed(_NEEDS, list(section.needs))]
        parts.append("\n".join(filter(None, lines)))
    return "\n\n".join(filter(None, parts)) + "\n"


def plan_from_markdown(markdown: str) -> ProposedPlan:
    preamble, *parts = (part or "" for part in _HEADING.split(markdown))
    marks, titles, bodies = parts[::3], [one_line(title) for title in parts[1::3]], parts[2::3]
    is_title_then_sections = marks[:2] == ["#", "##"] and "#" not in marks[1:]
    if preamble.strip() or not is_title_then_sections or not all(titles):
        raise InputError(_SHAPE)
    assumptions, rest = _take(_ASSUMES, bodies[0])
    criteria, rest = _take(_DELIVERS, rest)
    if rest.strip():
        raise InputError(f"Under the title, each line starts with `- {_ASSUMES}:` or `- {_DELIVERS}:`. Mend the plan.")
    numbers = {title: number for number, title in enumerate(titles[1:], 1)}
    repeats_a_title = len(numbers) < len(titles[1:])
    if repeats_a_title or len(numbers) > MOST_SECTIONS:
        raise InputError(f"A plan has up to {MOST_SECTIONS} sections, each with its own title. Mend the plan.")
    sections = [_section(title, body, numbers) for title, body in zip(titles[1:], bodies[1:], strict=True)]
    return ProposedPlan(title=titles[0], assumptions=assumptions, criteria=criteria, sections=sections)


def _section(title: str, body: str, numbers: dict[str, int]) -> ProposedSection:
    needs, goal = _take(_NEEDS, body)
    for needed in needs:
        if needed not in numbers:
            raise InputError(f"“{title}” needs “{needed}”, but no section has that title. Mend the plan.")
    goal = one_line(goal).removeprefix("\\")
    return ProposedSection(title=title, goal=goal, needs=[numbers[needed] for needed in needs])


def _listed(label: str, lines: list[str]) -> str:
    return "\n".join(f"- {label}: {line}" for line in lines)


def _take(label: str, text: str) -> tuple[list[str], str]:
    """The lines that have this label, and the text without them."""
    labelled = re.compile(rf"^- {label}:(.*)", re.MULTILINE)
    return [one_line(line) for line in labelled.findall(text)], labelled.sub("", text)
