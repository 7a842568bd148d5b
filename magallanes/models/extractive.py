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

from magallanes.models.outline import RELEVANT, outline
from magallanes.models.quoting import quotations
from magallanes.search.ranking import Ranker
from magallanes.text import Json

_MOST_READS = 3
_RIVAL = 0.8  # a second document is read if it is nearly as relevant as the best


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
    best = max((search["best_relevance"] for search in notes["searches"]), default=0)
    if "leer" in tools and len(notes["documents_read"]) < _MOST_READS:
        for lead in notes["unread_leads"]:
            if lead["relevance"] >= max(RELEVANT, best * _RIVAL):
                return "leer", {"doc_id": lead["doc_id"]}
    passages = list(notes["findings"])
    for message in prompt["messages"]:
        if message["role"] == "tool":
            passages += json.loads(message["content"]).get("passages", [])
    return "escribir_seccion", {
        "titulo": section["title"],
        "contenido": quotations(section, passages, ranker),
    }
