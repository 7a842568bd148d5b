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

from magallanes.models.outline import ON_TOPIC, RELEVANT, WITHIN, outline
from magallanes.models.quoting import answer, overview
from magallanes.search.ranking import Ranker
from magallanes.text import Json

_MOST_READS = 3
_SUBJECT_WORDS = 3
_MOST_RIVALS = 3  # a few questions tend to share a subject; a long list does not, and is slow to compare
_CLOSE = 0.8  # a second document is read if it is nearly as relevant as the best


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
    if "submit_summary" in tools:
        return "submit_summary", {"summary": ""}  # quotations would only repeat the sections
    section, notes = task["your_section"], task["notes"]
    if "buscar" in tools and not notes["searches"]:
        return "buscar", {"query": section["goal"]}
    if "leer" in tools and (lead := _next_lead(section["goal"], notes)):
        return "leer", {"doc_id": lead["doc_id"]}
    goal, passages = section["goal"], _passages(prompt["messages"], notes)
    if inside := [it for it in passages if goal in (it["title"], f"{it['title']}{WITHIN}{it.get('heading')}")]:
        draft = overview(task.get("brief", goal), inside, ranker)
    else:
        others = task.get("other_sections", [])
        draft = answer(goal, others if len(others) <= _MOST_RIVALS else [], passages, ranker)
    return "escribir_seccion", {"titulo": section["title"], "contenido": draft}


def _next_lead(goal: str, notes: Json) -> Json | None:
    """The document that the goal names, or else those that the search found best."""
    read, unread = notes["documents_read"], notes["unread_leads"]
    if named := [it for it in read + unread if goal.partition(WITHIN)[0] == it["title"]]:
        return None if named[0] in read else named[0]
    best = max((search["best_relevance"] for search in notes["searches"]), default=0)
    if best < (RELEVANT if len(goal.split()) > _SUBJECT_WORDS else ON_TOPIC) or len(read) >= _MOST_READS:
        return None
    return next((lead for lead in unread if lead["relevance"] >= best * _CLOSE), None)


def _passages(messages: list[Json], notes: Json) -> list[Json]:
    """What was read: in full while it is in the window, and after that as the notes keep it."""
    titles = {reading["doc_id"]: reading["title"] for reading in notes["documents_read"]}
    results = [json.loads(message["content"]) for message in messages if message["role"] == "tool"]
    passages = notes["findings"] + [passage for result in results for passage in result.get("passages", [])]
    return [{**passage, "title": titles.get(passage["id"].partition("#")[0], "")} for passage in passages]
