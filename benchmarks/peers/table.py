"""The results, each against its target, and where a peer does better."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.peers.agents import OURS
from labs.harness import show
from magallanes.text import Json


@dataclass(frozen=True)
class Goal:
    """`over / under` must be at most `bound`, or at least that if it is a floor."""

    over: float
    under: float
    meaning: str
    bound: float | None = None
    floor: bool = False

    @property
    def ratio(self) -> float | None:
        return self.over / self.under if self.under else None

    @property
    def target(self) -> str:
        return "" if self.bound is None else f"{'>=' if self.floor else '<='} {self.bound:g}"

    @property
    def verdict(self) -> str:
        if self.bound is None:
            return ""
        if self.ratio is None:
            return "missed" if self.over else "undecided"
        return "met" if (self.ratio >= self.bound if self.floor else self.ratio <= self.bound) else "missed"


@dataclass(frozen=True)
class Row:
    measure: str
    values: dict[str, float]  # by agent; less is better
    decimals: int = 0
    goal: Goal | None = None

    @property
    def winners(self) -> list[str]:
        return [agent for agent, value in self.values.items() if value < self.values[OURS]]

    def cell(self, agent: str) -> str:
        return f"{self.values[agent]:,.{self.decimals}f}" if agent in self.values else ""


def against(values: dict[str, float], peers: Sequence[str], name: str, bound: float | None) -> Goal:
    """Ours against the best of these peers."""
    return Goal(values[OURS], min(values[peer] for peer in peers), f"ours / {name}", bound)


def report(rows: Sequence[Row], agents: Sequence[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps([_data(row) for row in rows], indent=2))
        return
    show([{"measure": row.measure, **{it: row.cell(it) for it in agents}, **_judged(row.goal)} for row in rows], False)
    lost = [row for row in rows if row.goal and row.winners]
    print("\nWhere a peer wins:" if lost else "\nNo peer wins any of these rows.")
    for row in lost:
        print(f"- {row.measure}: {', '.join(f'{it} {row.cell(it)}' for it in row.winners)}; ours {row.cell(OURS)}")


def _judged(goal: Goal | None) -> Json:
    if not goal:
        return {"ratio": "", "target": "", "verdict": ""}
    ratio = "none" if goal.ratio is None else f"{goal.ratio:.3g}"
    return {"ratio": f"{ratio} ({goal.meaning})", "target": goal.target, "verdict": goal.verdict}


def _data(row: Row) -> Json:
    goal = {name: getattr(row.goal, name) for name in ("ratio", "meaning", "target", "verdict")} if row.goal else {}
    return {"measure": row.measure.strip(), "values": row.values, **goal, "peers_ahead": row.winners}
