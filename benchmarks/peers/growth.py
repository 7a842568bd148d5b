"""What a long run costs with an instant model: database bytes, the agent's own time, and prompt tokens."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.peers.agents import OURS, TEXTBOOK
from benchmarks.peers.rig import AGENT, RUN, rig
from benchmarks.peers.script import turn_of
from benchmarks.peers.table import Goal, Row, against
from benchmarks.peers.work import SECTION_TURNS, Work, fetched, witness
from labs.harness import Sandbox
from magallanes.errors import MagallanesError

SHORT, LONG = 35, 350
_WINDOW = 4 * SECTION_TURNS  # whole sections, so that Magallanes pays for opening and writing them
_FLAT = 1.25
_SIZES = """
    SELECT relname, pg_total_relation_size(oid) FROM pg_class
    WHERE relkind = 'r' AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
"""


@dataclass(frozen=True)
class Cost:
    tables: dict[str, int]  # bytes added, with indexes, TOAST and dead rows
    tokens: int
    clock: list[float]  # the agent's own seconds before each turn, since its first request

    @property
    def megabytes(self) -> float:
        return sum(self.tables.values()) / 1e6

    def milliseconds(self, turn: int) -> float:
        """For a turn, on average over those that lead up to this one."""
        return (self.clock[turn - 1] - self.clock[turn - 1 - _WINDOW]) / _WINDOW * 1000


def cost(server: str, agent: str, turns: int) -> Cost:
    work = Work(turns // SECTION_TURNS)
    with rig(server, work) as (box, model):
        _create_tables(box, agent)
        before = _sizes(box)
        box.run(agent, RUN, module=AGENT)
        after, pages = _sizes(box), [turn for _, turn, _ in fetched(witness(box.folder, RUN))]
    if sorted(pages) != list(range(turns)):
        raise MagallanesError(f"{agent} did not fetch each of its {turns} pages once, so it cannot be compared.")
    requests = model.requests
    gaps = (later.received - (it.answered or later.received) for it, later in itertools.pairwise(requests))
    clock = zip(requests, itertools.accumulate(gaps, initial=0.0), strict=True)
    return Cost(
        tables={table: size - before.get(table, 0) for table, size in after.items()},
        tokens=sum(request.prompt_tokens for request in requests),
        clock=[seconds for request, seconds in clock if turn_of(work, request.body) is not None],
    )


def measure(server: str, agents: Sequence[str]) -> list[Row]:
    small = {agent: cost(server, agent, SHORT).megabytes for agent in agents}
    costs = {agent: cost(server, agent, LONG) for agent in agents}
    large = {agent: it.megabytes for agent, it in costs.items()}
    early, late = ({agent: it.milliseconds(turn) for agent, it in costs.items()} for turn in (SHORT, LONG))
    tokens = {agent: it.tokens / 1e6 for agent, it in costs.items()}
    return [
        Row(f"Database MB, {LONG} turns", large, 1, against(large, TEXTBOOK, "textbook", 1 / 50)),
        Row(f"Database MB, {SHORT} turns", small, 2, Goal(large[OURS], small[OURS], f"ours at {LONG} / {SHORT}", 12)),
        Row(f"Own ms per turn, at {LONG}", late, 1, against(late, TEXTBOOK, "textbook", 1)),
        Row(
            f"Own ms per turn, at {SHORT}", early, 1, Goal(late[OURS], early[OURS], f"ours at {LONG} / {SHORT}", _FLAT)
        ),
        Row(f"Million prompt tokens, {LONG} turns", tokens, 2, against(tokens, TEXTBOOK, "textbook", 0.1)),
    ]


def _create_tables(box: Sandbox, agent: str) -> None:
    """Empty tables are not the run's."""
    if agent == OURS:
        box.connect().close()
    else:
        with PostgresSaver.from_conn_string(box.url) as saver:
            saver.setup()


def _sizes(box: Sandbox) -> dict[str, int]:
    with psycopg.connect(box.url) as sql:
        return dict(sql.execute(_SIZES).fetchall())
