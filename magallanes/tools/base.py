"""What a tool has at hand, and the one way to run a tool."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from langchain_core.tools import BaseTool, InjectedToolArg
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields
from pydantic import SkipValidation, ValidationError

from magallanes.errors import ToolError
from magallanes.report.citations import Evidence
from magallanes.sources.library import Library
from magallanes.storage.artifacts import Artifacts
from magallanes.text import Json


class Desk:
    """One section's view of the run. It is given to tools by the runtime, never by the model."""

    def __init__(
        self,
        library: Library,
        artifacts: Artifacts,
        goal: str,
        leads: dict[str, str],
        readings: list[str],
        final: bool,
    ) -> None:
        self.library, self.artifacts, self.goal = library, artifacts, goal
        self.leads = leads  # doc_id: the query that last found it
        self.readings = readings  # references to what `leer` returned
        self.final = final  # a draft is no longer sent back
        self.rulings: Json = {}  # what the judge said of a draft's doubtful sentences, by `Cited.key`

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.from_readings(self.artifacts.get(self.readings), self.library.index.ranker)

    def basis(self, tool: str, args: Json) -> Any:
        """What a tool's result depends on beside its arguments, so that the ledger never answers wrongly."""
        if tool == "buscar":
            return self.library.version
        if tool == "leer":
            doc_id = str(args.get("doc_id"))
            return self.goal, self.leads.get(doc_id), self.library.locations.get(doc_id)
        return self.goal, self.readings, self.final, self.rulings


AtHand = Annotated[SkipValidation[Desk], InjectedToolArg]


@dataclass(frozen=True)
class Tool:
    """A LangChain tool with its schema worked out once."""

    base: BaseTool

    @cached_property
    def schema(self) -> Json:
        return convert_to_openai_tool(self.base)

    @property
    def identity(self) -> Any:
        """What the ledger knows it by."""
        return self.schema

    def run(self, args: Json, desk: Desk) -> Json:
        wants_desk = getattr(get_fields(self.base.get_input_schema()).get("desk"), "annotation", None) is Desk
        try:
            result = self.base.invoke({**args, "desk": desk} if wants_desk else args)
        except ValidationError as error:
            raise ToolError(explain_arguments(error)) from None
        return result if isinstance(result, dict) else {"result": result}


def explain_arguments(error: ValidationError) -> str:
    problems = "; ".join(f"{'.'.join(map(str, it['loc']))}: {it['msg']}" for it in error.errors()[:3])
    return f"Wrong arguments. {problems}."
