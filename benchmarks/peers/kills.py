"""Requests and finished calls that are made again after a kill, by the word of the model server and of the tool."""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.peers.agents import OURS
from benchmarks.peers.rig import rig
from benchmarks.peers.script import turn_of
from benchmarks.peers.table import Row, against
from benchmarks.peers.work import KILLS_FILE, Work, fetched, witness
from labs.stand_ins.model_requests import Request

# One section that never ends: like the peers, Magallanes then takes one turn at a time, with its calls side by side.
_WORK = Work(sections=1, section_turns=1000, concurrency=4, most_calls=3, slowest_fetch=0.1)
_LATENCY = 0.1


class Repeats(NamedTuple):
    requests: int  # that arrived again, answered or not
    replies: int
    results: int  # of tools
    too_late: int  # replies sent after the SIGKILL, while the kernel still held the dead process's socket open


def repeats(server: str, agent: str, kills: int, seed: int) -> Repeats:
    with rig(server, _WORK, _LATENCY) as (box, model):
        box.run(agent, kills, seed, module="benchmarks.peers.killer")
        deaths = [tuple(map(float, line.split())) for line in (box.folder / KILLS_FILE).read_text().splitlines()]
        runs = {request.body["model"] for request in model.requests}
        pages = [(run, turn, page) for run in runs for _, turn, page in fetched(witness(box.folder, run))]
    arrivals = [_identity(request) for request in model.requests]
    turns = [(it.answered, _identity(it)) for it in model.requests if it.answered and _is_turn(it)]
    in_time = [call for at, call in turns if not any(killed < at < gone for killed, gone in deaths)]
    return Repeats(_again(arrivals), _again(in_time), _again(pages), len(turns) - len(in_time))


def measure(server: str, agents: Sequence[str], kills: int, seed: int) -> list[Row]:
    """The agents mostly sleep, so they run side by side, under the same load."""
    with ThreadPoolExecutor(len(agents)) as pool:
        counts = dict(zip(agents, pool.map(lambda agent: repeats(server, agent, kills, seed), agents), strict=True))
    rates = {agent: (it.replies + it.results) / kills for agent, it in counts.items()}
    peers = [agent for agent in agents if agent != OURS]
    sent_twice: dict[str, float] = {agent: it.requests for agent, it in counts.items()}
    return [
        Row(f"Requests sent twice, in {kills} kills", sent_twice, 0, against(sent_twice, peers, "best peer", 0)),
        Row("Finished calls repeated per kill", rates, 3, against(rates, peers, "best peer", 0.1)),
        Row(f"  replies, in {kills} kills", {agent: it.replies for agent, it in counts.items()}),
        Row(f"  tool results, in {kills} kills", {agent: it.results for agent, it in counts.items()}),
        Row("  not counted: replies sent after the kill", {agent: it.too_late for agent, it in counts.items()}),
    ]


def _is_turn(request: Request) -> bool:
    return turn_of(_WORK, request.body) is not None


def _identity(request: Request) -> Hashable:
    """A turn is the same one even if a resumed agent words its prompt differently."""
    return request.body["model"], turn_of(_WORK, request.body) if _is_turn(request) else request.key


def _again(calls: Sequence[Hashable]) -> int:
    return len(calls) - len(set(calls))
