"""Finished calls that are made again after a kill, by the word of the model server and of the tool."""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmarks.peers.agents import OURS
from benchmarks.peers.rig import rig
from benchmarks.peers.script import turn_of
from benchmarks.peers.table import Row, against
from benchmarks.peers.work import Work, fetched, witness

# One section that never ends: like the peers, Magallanes then takes one turn at a time, with its calls side by side.
_WORK = Work(sections=1, section_turns=1000, concurrency=4, most_calls=3, slowest_fetch=0.1)
_LATENCY = 0.1


def repeats(server: str, agent: str, kills: int, seed: int) -> tuple[int, int]:
    """How many replies, and how many tool results, were produced again."""
    with rig(server, _WORK, _LATENCY) as (box, model):
        box.run(agent, kills, seed, module="benchmarks.peers.killer")
        turns = [(it.body["model"], turn_of(_WORK, it.body)) for it in model.requests if it.answered]
        runs = {run for run, _ in turns}
        pages = [(run, turn, page) for run in runs for _, turn, page in fetched(witness(box.folder, run))]
    return _again([it for it in turns if it[1] is not None]), _again(pages)


def measure(server: str, agents: Sequence[str], kills: int, seed: int) -> list[Row]:
    """The agents mostly sleep, so they run side by side, under the same load."""
    with ThreadPoolExecutor(len(agents)) as pool:
        counts = dict(zip(agents, pool.map(lambda agent: repeats(server, agent, kills, seed), agents), strict=True))
    rates = {agent: sum(pair) / kills for agent, pair in counts.items()}
    peers = [agent for agent in agents if agent != OURS]
    return [
        Row("Finished calls repeated per kill", rates, 3, against(rates, peers, "best peer", 0.1)),
        Row(f"  replies, in {kills} kills", {agent: pair[0] for agent, pair in counts.items()}),
        Row(f"  tool results, in {kills} kills", {agent: pair[1] for agent, pair in counts.items()}),
    ]


def _again(calls: Sequence[Hashable]) -> int:
    return len(calls) - len(set(calls))
