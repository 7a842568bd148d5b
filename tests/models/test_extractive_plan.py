"""How the extractive model takes a brief apart."""

import random

import pytest

from magallanes.models.extractive.goal import Goal
from magallanes.models.extractive.plan import propose_plan
from magallanes.models.tasks import PlanTask


def plan(brief):
    return propose_plan(PlanTask(brief=brief))


@pytest.mark.parametrize(
    ("brief", "titles"),
    [
        ("Who is Dr. Lee? What did the U.S. Navy buy?", ["Who is Dr. Lee?", "What did the U.S. Navy buy?"]),
        ("¿Quién fue Elcano y cómo murió?", ["¿Quién fue Elcano?", "¿Cómo murió?"]),
        ("Cover these.\n1. Ships\n2. Who paid?\n3. Ships", ["Ships", "Who paid?", "Ships"]),
        ("Brief me on the port: trade, staff and debt.", ["Trade", "Staff", "Debt"]),
        ("Tell me about Acme's sales, margins and debt", ["Sales", "Margins", "Debt"]),
        (
            "Can you explain who built it, how it works, and when it fails?",
            ["Who built it", "How it works", "When it fails"],
        ),
        ("How did Acme do last year? Sales, margins, debt.", ["Sales", "Margins", "Debt"]),
        ("An overview of the voyage, with a timeline and a table of the ships", ["Timeline", "Table of the ships"]),
    ],
)
def test_each_question_or_aspect_gets_a_section(brief, titles):
    assert [section.title for section in plan(brief).sections] == titles


@pytest.mark.parametrize(
    ("brief", "title", "goal"),
    [
        ("I teach history. Answer this: who was St. Elmo?", "Who was St. Elmo?", "Who was St. Elmo?"),
        ("When and where did it sink?", "When and where did it sink?", "When and where did it sink?"),
        ("I meet Acme soon. Catch me up on their year: sales and debt.", "Acme, year", "Acme, year › debt"),
        ("Where was Ada Brook born, and how was she paid?", "Questions on Ada Brook", "How was Ada Brook paid?"),
    ],
)
def test_a_goal_stands_alone_and_the_title_leaves_out_the_asking(brief, title, goal):
    proposed = plan(brief)
    assert (proposed.title, proposed.sections[-1].goal) == (title, goal)


@pytest.mark.parametrize(
    ("brief", "sides"),
    [
        ("Compare Leeds, York and Hull", ("Leeds", "York", "Hull")),
        ("tar vs copper, whats the difference", ("tar", "copper")),
        ("How do the oak and pine hulls differ?", ("oak", "pine")),
        ("Should I use tar or copper? Pros and cons, please.", ("tar", "copper")),
        ("diferencias entre la nao y la carabela", ("nao", "carabela")),
    ],
)
def test_a_comparison_is_one_section_that_knows_its_sides(brief, sides):
    [section] = plan(brief).sections
    assert Goal(section.goal).comparison.sides == sides


def test_sections_see_the_earlier_ones_but_a_timeline_stands_apart():
    proposed = plan("The voyage: the ships, a timeline, the mutiny and the return")
    assert [section.needs for section in proposed.sections] == [[], [], [1], [1, 3]]


def test_any_brief_gets_a_short_title_and_a_section():
    pieces = ["compare", "vs", "and", ",", ":", "?", "¿", "(", ")", "-", "\n- ", "their", "Acme's", "of", "a timeline"]
    pieces += ["tell me about", "each one", "or", "the", "2021", "how", "›", ".", "船", "x" * 90]
    chance = random.Random(1)
    for _ in range(500):
        proposed = plan("a " + " ".join(chance.choices(pieces, k=chance.randint(0, 12))))
        assert proposed.sections and 0 < len(proposed.title) <= 90
