"""Run Magallanes and its peers on the same work, and print one table."""

import argparse
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec

from benchmarks.peers import command, growth, install, kills, resuming
from benchmarks.peers.agents import AGENTS, DEEP
from benchmarks.peers.table import Row, report
from labs.trial import measured, positive

PARTS: dict[str, Callable[[str, list[str], argparse.Namespace], list[Row]]] = {
    "kills": lambda server, agents, args: kills.measure(server, agents, args.kills, args.seed),
    "growth": lambda server, agents, args: growth.measure(server, agents),
    "resume": lambda server, agents, args: resuming.measure(server, agents),
    "concurrency": lambda server, agents, args: command.concurrency(server),
    "help": lambda server, agents, args: command.help_page(),
    "install": lambda server, agents, args: install.measure(agents),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=PARTS,
        default=list(PARTS),
        metavar="PART",
        help=f"any of {', '.join(PARTS)}; growth is time per turn, bytes, commits and the bill (default: all)",
    )
    parser.add_argument("--kills", type=positive, default=200, metavar="N", help="for each agent (default: 200)")
    parser.add_argument("--seed", type=int, default=1519, help="of the kills' instants (default: 1519)")
    parser.add_argument("--json", action="store_true", help="print a list of rows")
    args = parser.parse_args()
    agents = [agent for agent in AGENTS if agent != DEEP or find_spec(DEEP)]
    if DEEP not in agents:
        print(f"{DEEP} is left out. To include it: uv pip install --group peers", file=sys.stderr)

    def measure(server: str) -> list[Row]:
        rows = []
        for name in (name for name in PARTS if name in args.only):
            began = time.monotonic()
            rows += PARTS[name](server, agents, args)
            print(f"Measured {name} in {time.monotonic() - began:.0f} s.", file=sys.stderr)
        return rows

    report(measured(measure), agents, args.json)


if __name__ == "__main__":
    main()
