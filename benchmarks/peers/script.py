"""The model's part. It reads the next turn off each request, so it has no memory for a kill to upset."""

import json

from benchmarks.peers.work import Work
from labs.lab_user import offered, task_of
from labs.stand_ins.brain import tool_call, turns_left
from magallanes.text import Json

_NOTHING = "GAP: The archive does not say what is missing."


def turn_of(work: Work, body: Json) -> int | None:
    """Which turn of fetching a request asks for, from 0. None if it plans, writes, summarizes or concludes."""
    tools = offered(body) if body.get("tools") else set()
    if "fetch" not in tools:
        return None
    if "buscar" in tools or "leer" in tools:
        shelf, left = int(task_of(body)["your_section"]["title"].split()[-1]), turns_left(body)
        return shelf * work.section_turns - left if left else None
    last = body["messages"][-1]
    turn = json.loads(last["content"])["turn"] + 1 if last["role"] == "tool" else 0
    return turn if turn < work.turns else None


def reply(work: Work, body: Json) -> Json:
    if (turn := turn_of(work, body)) is not None:
        return {"tool_calls": [_fetch(turn, page) for page in work.pages(turn)]}
    tools = offered(body) if body.get("tools") else set()
    if "submit_plan" in tools:
        sections = [{"title": f"Shelf {it}", "goal": f"What is on shelf {it}?"} for it in range(1, work.sections + 1)]
        return tool_call("submit_plan", {"title": "The archive", "language": "en", "sections": sections})
    if "submit_revision" in tools:
        return tool_call("submit_revision", {})
    if "submit_notes" in tools:
        return tool_call("submit_notes", {"notes": "No page so far says what is missing."})
    if "escribir_seccion" in tools:
        return tool_call("escribir_seccion", {"titulo": task_of(body)["your_section"]["title"], "contenido": _NOTHING})
    return {"content": _NOTHING}


def _fetch(turn: int, page: int) -> Json:
    function = {"name": "fetch", "arguments": json.dumps({"turn": turn, "page": page})}
    return {"id": f"call_{turn}_{page}", "type": "function", "function": function}
