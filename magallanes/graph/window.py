"""The context window: the latest turns in full, everything older as notes, all within a token bound."""

from collections.abc import Callable

from magallanes.graph import prompts
from magallanes.graph.notes import SectionNotes
from magallanes.text import Json, clip, fit, to_json, tokens

WINDOW_TURNS = 4


def within(bound: int, build: Callable[[int], Json]) -> Json:
    """`build` can only aim at a size, since JSON escapes grow with the text. Aim lower until the prompt fits."""
    aim = bound
    while (excess := tokens(prompt := build(aim)) - bound) > 0 and aim > 0:
        aim -= min(max(excess, bound // 50), bound // 8)
    return prompt


def section_prompt(task: Json, notes: SectionNotes, turns: list[Json], tools: list[Json], bound: int) -> Json:
    """`task` holds the brief, the section and `turns_left`; `turns` are the window's, oldest first."""
    instructions = prompts.SECTION + (prompts.CONVERSATION if "conversation" in task else "")
    room = (bound - tokens([instructions, tools])) * 9 // 10  # the rest is for JSON escapes and framing
    fixed = fit({key: task[key] for key in ("language", "your_section")}, room // 3)
    if "conversation" in task:
        fixed["conversation"] = fit(task["conversation"], room // 3)
    background = fit({key: value for key, value in task.items() if key not in (*fixed, "turns_left")}, room // 6)
    room -= tokens([fixed, background])
    recent: list[Json] = []
    shown: set[str] = set()
    for turn in reversed(turns):
        messages = _messages(turn, room * 3 // 4)
        if tokens([messages, recent]) > (room * 3 // 4 if recent else room):
            break
        recent = messages + recent
        shown |= {message["content"] for message in messages if message["role"] == "tool"}
    read = {reading["doc_id"] for reading in notes.documents_read}
    leads = sorted(notes.leads.values(), key=lambda lead: (-lead["relevance"], lead["rank"], lead["doc_id"]))
    written = {
        "turns_left": task["turns_left"],
        "searches": notes.searches[::-1],
        "documents_read": notes.documents_read[::-1],
        "unread_leads": [pick(lead, "doc_id", "title", "relevance") for lead in leads if lead["doc_id"] not in read],
        "findings": [
            pick(finding, "id", "relevance", "text")
            for finding in notes.findings
            if not any(f'"{finding["id"]}"' in content for content in shown)
        ],
        "decisions": notes.decisions,
    }
    written["searches"] = [pick(search, "query", "hits", "best_relevance") for search in written["searches"]]
    written["documents_read"] = [pick(it, "doc_id", "title", "part", "parts") for it in written["documents_read"]]
    data = {**background, **fixed, "notes": fit(written, room - tokens(recent))}
    prompt = prompts.request(instructions, data, tools)
    prompt["messages"] += recent
    return prompt


def pick(record: Json, *keys: str) -> Json:
    """The Store reorders keys. A prompt must come out the same whether or not its notes were stored."""
    return {key: record[key] for key in keys}


def _messages(turn: Json, room: int) -> list[Json]:
    if not (calls := turn["calls"]):
        said = clip(turn["content"], 300) or "(nothing)"
        return [{"role": "assistant", "content": said}, {"role": "user", "content": prompts.CALL_A_TOOL}]
    sizes = [tokens(part) for call in calls for part in (call["args"], call["result"])]
    share = room * 8 // 10
    while sum(min(size, share) for size in sizes) > room * 8 // 10 - 60 * len(calls) and share > 20:
        share = share * 9 // 10
    ids = [f"c{turn['number']:06d}{place:02d}" for place in range(len(calls))]  # some services want 9 characters
    asked = [
        {
            "id": id,
            "type": "function",
            "function": {"name": call["name"], "arguments": to_json(fit(call["args"], share))},
        }
        for id, call in zip(ids, calls, strict=True)
    ]
    answers = [
        {"role": "tool", "tool_call_id": id, "content": to_json(fit(call["result"], share))}
        for id, call in zip(ids, calls, strict=True)
    ]
    return [{"role": "assistant", "content": "", "tool_calls": asked}, *answers]
