"""A model that needs no key and invents nothing: it searches, reads and quotes.

It is a pure function of its prompt. Hidden state would make the rework figures meaningless.
"""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable

from magallanes.models.extractive.plan import ON_TOPIC, WITHIN, outline
from magallanes.models.extractive.quote import answer, overview
from magallanes.models.extractive.revise import revision
from magallanes.search.ranking import Ranker
from magallanes.text import Json

_MOST_READS = 3
_WORTH_READING = 0.15  # low, because what is read must still pass as evidence
_SUBJECT_WORDS = 2
_MOST_RIVALS = 3  # a few questions tend to share a subject; a long list does not, and is slow to compare
_CLOSE = 0.6  # a second document is read if it is nearly as relevant as the best


class ExtractiveModel(BaseChatModel):
    ranker: Ranker

    @property
    def _llm_type(self) -> str:
        return "extractive"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=tools)

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        said = [{"role": message.type, "content": message.text} for message in messages]
        name, args = decide({"messages": said, "tools": options["tools"]}, self.ranker)
        reply = AIMessage("", tool_calls=[{"name": name, "args": args, "id": "call"}])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def decide(prompt: Json, ranker: Ranker) -> tuple[str, Json]:
    """The tool call that answers a prompt in OpenAI's format."""
    tools = {tool["function"]["name"] for tool in prompt["tools"]}
    task = json.loads(prompt["messages"][1]["content"])
    if "submit_plan" in tools:
        return "submit_plan", outline(task)
    if "submit_revision" in tools:
        return "submit_revision", revision(task)
    if "submit_summary" in tools:
        return "submit_summary", {"summary": ""}  # quotations would only repeat the sections
    section, notes = task["your_section"], task["notes"]
    if "buscar" in tools and not notes["searches"]:
        return "buscar", {"query": section["goal"]}
    results = [json.loads(message["content"]) for message in prompt["messages"] if message["role"] == "tool"]
    if "leer" in tools and (lead := _next_lead(section["goal"], notes, results)):
        return "leer", {"doc_id": lead["doc_id"]}
    goal, passages = section["goal"], _passages(results, notes)
    if inside := [it for it in passages if goal in (it["title"], f"{it['title']}{WITHIN}{it.get('heading')}")]:
        draft = overview(task.get("brief", goal), inside, ranker)
    else:
        others = task.get("other_sections", [])
        draft = answer(goal, others if len(others) <= _MOST_RIVALS else [], passages, ranker)
    return "escribir_seccion", {"titulo": section["title"], "contenido": draft}


def _next_lead(goal: str, notes: Json, results: list[Json]) -> Json | None:
    """The document that the goal names, or else those that the search found best."""
    read, unread = notes["documents_read"], notes["unread_leads"]
    if named := [it for it in read + unread if goal.partition(WITHIN)[0] == it["title"]]:
        return None if named[0] in read else named[0]
    best = max((search["best_relevance"] for search in notes["searches"]), default=0)
    asks = len(goal.split()) > _SUBJECT_WORDS or goal.endswith(("?", "？", "؟"))
    if best < (_WORTH_READING if asks else ON_TOPIC) or len(read) >= _MOST_READS:
        return None
    # The search's own order knows more than relevance does.
    first = [hit["doc_id"] for result in results for hit in result.get("hits", [])[:1]][-1:]
    leads = sorted(unread, key=lambda lead: lead["doc_id"] not in first)
    wanted = [it for it in leads if it["doc_id"] in first or it["relevance"] >= best * _CLOSE]
    # The best goes last, since the earliest readings are the first to leave the window.
    return next(reversed(wanted[: min(_MOST_READS - len(read), notes["turns_left"])]), None)


def _passages(results: list[Json], notes: Json) -> list[Json]:
    """What was read: in full while it is in the window, and after that as the notes keep it."""
    titles = {reading["doc_id"]: reading["title"] for reading in notes["documents_read"]}
    whole = [passage for result in results for passage in result.get("passages", [])]
    passages = {passage["id"]: passage for passage in notes["findings"] + whole}
    return [{**passage, "title": titles.get(key.partition("#")[0], "")} for key, passage in passages.items()]
