"""What a long run costs with an instant model: the agent's own time, database bytes and commits, and the bill."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.peers import bill
from benchmarks.peers.agents import DEEP, OURS, TEXTBOOK
from benchmarks.peers.rig import AGENT, RUN, rig
from benchmarks.peers.script import turn_of
from benchmarks.peers.table import Goal, Row, against
from benchmarks.peers.work import SECTION_TURNS, Work, fetched, witness
from labs.harness import Sandbox
from magallanes.errors import MagallanesError

SHORT, LONG = 35, 350
_ROUNDS = 5  # for Magallanes and the peer whose time it is held against
_WINDOW = 4 * SECTION_TURNS  # whole sections, so that Magallanes pays for opening and writing them
_TABLES = """
    SELECT relname, pg_total_relation_size(pg_class.oid), pg_class.oid::regclass::text,
           string_agg(format('coalesce(pg_column_size(%I), 0)', attname), ' + ')
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
    WHERE relkind = 'r' AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
    GROUP BY pg_class.oid
"""
_ROW_BYTES = "SELECT coalesce(sum({1}), 0) FROM {0}"
_WRITING_TRANSACTIONS = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint"  # in the whole server, so far


class _Stored(NamedTuple):
    tables: dict[str, int]
    row_bytes: int
    commits: int


@dataclass(frozen=True)
class Cost:
    tables: dict[str, int]  # bytes added, with indexes, TOAST and dead rows
    row_bytes: int  # of the live rows' values alone, as compressed
    commits: int
    calls: int  # to the model
    tokens: int
    dollars: float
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
        before = _stored(box)
        box.run(agent, RUN, module=AGENT)
        after, pages = _stored(box), [turn for _, turn, _ in fetched(witness(box.folder, RUN))]
    if sorted(pages) != list(range(turns)):
        raise MagallanesError(f"{agent} did not fetch each of its {turns} pages once, so it cannot be compared.")
    requests = model.requests
    gaps = (later.received - (earlier.answered or later.received) for earlier, later in itertools.pairwise(requests))
    clock = zip(requests, itertools.accumulate(gaps, initial=0.0), strict=True)
    return Cost(
        tables={table: size - before.tables.get(table, 0) for table, size in after.tables.items()},
        row_bytes=after.row_bytes - before.row_bytes,
        commits=after.commits - before.commits,
        calls=len(requests),
        tokens=sum(request.prompt_tokens for request in requests),
        dollars=bill.dollars(requests),
        clock=[seconds for request, seconds in clock if turn_of(work, request.body) is not None],
    )


def measure(server: str, agents: Sequence[str]) -> list[Row]:
    short = {agent: cost(server, agent, SHORT) for agent in agents}
    long = {agent: cost(server, agent, LONG) for agent in agents}
    leanest = [DEEP] if DEEP in agents else TEXTBOOK
    rounds = [long, *({agent: cost(server, agent, LONG) for agent in (OURS, *leanest)} for _ in range(_ROUNDS - 1))]
    peers = [agent for agent in agents if agent != OURS]

    def row(measure: str, values: dict[str, float], decimals: int, rivals: Sequence[str], bound: float | None) -> Row:
        return Row(measure, values, decimals, against(values, rivals, _named(rivals), bound))

    def of(costs: dict[str, Cost], figure: Callable[[Cost], float]) -> dict[str, float]:
        return {agent: figure(spent) for agent, spent in costs.items()}

    def own_time(turn: int) -> dict[str, float]:
        """The median of the rounds, which alternate so that a change in the machine's speed reaches both sides."""
        return {
            agent: median(costs[agent].milliseconds(turn) for costs in rounds if agent in costs) for agent in agents
        }

    commits = of(long, lambda spent: spent.commits / spent.calls)
    return [
        row(f"Own ms per turn, at {SHORT}", own_time(SHORT), 1, leanest, 0.6),
        row(f"Own ms per turn, at {LONG}", own_time(LONG), 1, leanest, 0.6),
        row(f"Database MB, {SHORT} turns", of(short, lambda spent: spent.megabytes), 2, leanest, 1),
        row("  of that, in rows", of(short, lambda spent: spent.row_bytes / 1e6), 2, leanest, None),
        row(f"Database MB, {LONG} turns", of(long, lambda spent: spent.megabytes), 1, TEXTBOOK, 1 / 50),
        Row("Commits for a model call", commits, 1, Goal(commits[OURS], 8, "ours / 8", 1)),
        row(f"Million prompt tokens, {LONG} turns", of(long, lambda spent: spent.tokens / 1e6), 2, TEXTBOOK, 0.1),
        row(f"Dollars billed, {LONG} turns", of(long, lambda spent: spent.dollars), 2, peers, 1 / 3),
    ]


def _named(rivals: Sequence[str]) -> str:
    return "textbook" if rivals == TEXTBOOK else rivals[0] if len(rivals) == 1 else "best peer"


def _create_tables(box: Sandbox, agent: str) -> None:
    """Empty tables are not the run's."""
    if agent == OURS:
        box.connect().close()
    else:
        with PostgresSaver.from_conn_string(box.url) as saver:
            saver.setup()


def _stored(box: Sandbox) -> _Stored:
    with psycopg.connect(box.url) as sql:
        tables = sql.execute(_TABLES).fetchall()
        row_bytes = sum(sql.execute(_ROW_BYTES.format(name, sizes)).fetchall()[0][0] for _, _, name, sizes in tables)
        [(commits,)] = sql.execute(_WRITING_TRANSACTIONS)
    return _Stored({table: size for table, size, _, _ in tables}, row_bytes, commits)
