"""What a model was asked in a run, from the folders that `labs.stand_ins.by_hand` wrote."""

import argparse
import json
import re
from pathlib import Path

from labs.harness import show
from labs.lab_user import offered, task_of
from magallanes.report.drafts import parse
from magallanes.text import Json, tokens

_REFUSAL = re.compile(r"Not accepted yet: (\d+) of")


def measure(folder: Path) -> Json:
    numbers = sorted(int(file.name.partition(".")[0]) for file in folder.glob("*.request.json"))
    requests = [json.loads((folder / f"{number}.request.json").read_bytes()) for number in numbers]
    replies = [(folder / f"{number}.reply.json").read_text(encoding="utf-8") for number in numbers]
    turns = [request for request in requests if "escribir_seccion" in offered(request)]
    judged = [request for request in requests if "submit_verdict" in offered(request)]
    later = [request for request in turns if len(request["messages"]) > 2]
    drafts = [draft for reply in replies for draft in _drafts_in(json.loads(reply))]
    return {
        "run": folder.name,
        "calls": len(requests),
        "judge_calls": len(judged),
        "judge_share_of_tokens": round(tokens(judged) / tokens(requests), 2),
        "later_requests": len(later),
        "extending": sum(any(_extends(request, earlier) for earlier in turns) for request in later),
        "draft_sentences": sum(len(parse(draft).sentences) for draft in drafts),
        "sent_back": sum(map(_sent_back_of_a_whole_draft, requests)),
    }


def _extends(request: Json, earlier: Json) -> bool:
    length = len(earlier["messages"])
    is_longer = len(request["messages"]) > length
    return is_longer and request["tools"] == earlier["tools"] and request["messages"][:length] == earlier["messages"]


def _drafts_in(message: Json) -> list[str]:
    arguments = [call.get("function", call)["arguments"] for call in message.get("tool_calls", [])]
    decoded = [json.loads(given) if isinstance(given, str) else given for given in arguments]
    return [draft for given in decoded if (draft := given.get("contenido") or given.get("summary"))]


def _sent_back_of_a_whole_draft(request: Json) -> int:
    """How many sentences this request sends back, unless they are fixes that failed again."""
    complaint = task_of(request).get("your_last_reply_was_refused", "")
    if len(request["messages"]) > 2 and _drafts_in(request["messages"][-2]):
        complaint = f"Try 1 {request['messages'][-1]['content']}"
    refusal = _REFUSAL.search(complaint) if complaint.startswith("Try 1") else None
    return int(refusal[1]) if refusal else 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.requests", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="DIR")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    show([measure(folder) for folder in args.folders], args.json)


if __name__ == "__main__":
    main()
