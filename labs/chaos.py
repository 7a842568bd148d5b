"""SIGKILL at seeded random instants, with the model server's own record of requests as the witness."""

import argparse
import math
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from labs import BRIEFS, fleet
from labs.harness import postgres, show
from labs.kill_campaign import PHASES, VICTIMS, Campaign, Conditions
from labs.stand_ins.forwarding import forwarding_brain
from magallanes.errors import MagallanesError
from magallanes.settings import EXTRACTIVE, load_settings
from magallanes.text import Json

_REPEATS = ("in_flight", "sent_twice", "cut_off", "sent_late", "answer_lost", "produced_twice")
COLUMNS = ("runs", "same_report", "kills", *PHASES, *_REPEATS)


def measure(campaign: Campaign, args: argparse.Namespace) -> list[Json]:
    """An equal share of the kills at each concurrency. A run that ends before its last kill is made up for."""
    totals: dict[int, Counter[str]] = {concurrency: Counter() for concurrency in args.concurrency}
    share = args.kills / len(totals)

    def run(number: int, concurrency: int) -> Counter[str]:
        tally = campaign.run(concurrency, campaign.instants(f"{args.seed}/{concurrency}/{number}", args.per_run))
        print(f"Run {number} at concurrency {concurrency}: {dict(+tally)}", file=sys.stderr)
        return tally

    with ThreadPoolExecutor(args.jobs) as pool:
        while batch := sorted(
            (total["runs"] + number + 1, concurrency)
            for concurrency, total in totals.items()
            for number in range(math.ceil((share - total["kills"]) / args.per_run))
        ):
            for (_, concurrency), tally in zip(batch, pool.map(lambda job: run(*job), batch), strict=True):
                totals[concurrency].update(tally)
    return [{"concurrency": it} | {name: total[name] for name in COLUMNS} for it, total in totals.items()]


def storm(args: argparse.Namespace) -> None:
    blows = ["kills", "freezes"] * math.ceil(args.runs / 20) + ["restarts"] * math.ceil(args.runs / 50)
    try:
        row = fleet.weather(args.runs, args.workers, blows, args.seed, args.latency)
    except MagallanesError as error:
        sys.exit(f"Error: {error}")
    show([row], args.json)
    if not fleet.survived(row):
        sys.exit("Error: a run was lost, differs from the control, had two writers or repeated committed work.")


def kill_runs(args: argparse.Namespace) -> None:
    conditions = Conditions(args.latency, args.victim, args.api, args.relay)
    try:
        model = () if args.model == EXTRACTIVE else (forwarding_brain(load_settings()), args.model)
        with postgres() as server:
            rows = measure(Campaign(server, (BRIEFS / "voyage.md").read_text(), conditions, *model), args)
    except MagallanesError as error:
        sys.exit(f"Error: {error}")
    show(rows, args.json)
    if any(row["same_report"] < row["runs"] or row["produced_twice"] for row in rows):
        sys.exit("Error: a run's report differs from the control's, or a committed result was produced twice.")
    if conditions.relay_survives and any(row["sent_twice"] for row in rows):
        sys.exit("Error: a request was sent twice, although the relay lived.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m labs.chaos", description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="at least this many in all (default: 200)")
    parser.add_argument("--per-run", type=int, default=10, help="kills in each run (default: 10)")
    parser.add_argument("--concurrency", type=int, nargs="+", default=[1, 4], help="sections at once (default: 1 4)")
    parser.add_argument("--victim", choices=VICTIMS, default="process", help="`all` includes the relay")
    parser.add_argument("--api", choices=["chat", "responses"], default="chat", help="responses run in the background")
    parser.add_argument("--no-relay", dest="relay", action="store_false", help="the run sends its requests itself")
    parser.add_argument("--seed", type=int, default=1519)
    parser.add_argument("--latency", type=float, help="seconds that a reply takes (default: 1, or 0.1 with --workers)")
    parser.add_argument("--jobs", type=int, default=5, help="runs at once (default: 5)")
    parser.add_argument("--model", default=EXTRACTIVE, help="a model of the configured service (default: a script)")
    parser.add_argument("--workers", type=int, help="instead, kill and freeze this many workers, and restart Postgres")
    parser.add_argument("--runs", type=int, default=100, help="runs for the workers to do (default: 100)")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if args.latency is None:
        args.latency = 1.0 if args.workers is None else 0.1
    if args.workers is not None:
        if args.workers < 2 or args.runs < 1 or not 0 <= args.latency <= 1 or args.model != EXTRACTIVE:
            parser.error("--workers must be at least 2, with --runs at least 1, --latency from 0 to 1 and no --model")
        storm(args)
        return
    if min(args.kills, args.jobs, *args.concurrency) < 1 or args.per_run < 2 or not 0 <= args.latency <= 60:
        parser.error("--kills, --jobs and --concurrency must be 1 or more, --per-run 2 or more, --latency 0 to 60")
    kill_runs(args)


if __name__ == "__main__":
    main()
