"""The model as judge of the sentences that the keyless check cannot settle.

It rules before `escribir_seccion` runs, so the tool makes no call of its own and a kill loses no ruling.
"""

from contextlib import suppress

from pydantic import ValidationError

from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.graph.prompts import VerdictForm
from magallanes.text import Json, fit, tokens
from magallanes.tools.base import Desk
from magallanes.tools.write import Cited, doubts

MOST_RULINGS = 20  # for one draft


def judge(context: Context, draft: str, desk: Desk, scope: Json) -> Json:
    """Rulings by sentence. Where there is none, the keyless verdict stands."""
    if context.model.name == context.extractive.name:
        return {}
    doubtful = list({cited.key: cited for cited in doubts(draft, desk)}.values())[:MOST_RULINGS]
    return {cited.key: ruling for cited in doubtful if (ruling := _rule(context, cited, scope))}


def _rule(context: Context, cited: Cited, scope: Json) -> Json | None:
    """One sentence to a call, so that the ledger gives the same ruling when a draft brings it back."""
    schema = prompts.FORMS[VerdictForm]

    def build(bound: int) -> Json:
        room = (bound - tokens([prompts.JUDGE, schema, cited.text])) * 9 // 10
        data = {"sentence": cited.text, "passages": fit(cited.finding.passages, room)}
        return prompts.request(prompts.JUDGE, data, [schema])

    if tokens(cited.text) > context.prompt_tokens // 4:
        return None  # a ruling on part of a sentence would vouch for the rest
    for call in context.ask("judge", build, scope, context.model, turn=False)["calls"]:
        if call["name"] == schema["function"]["name"]:
            with suppress(ValidationError):
                return VerdictForm.model_validate(call.get("args")).model_dump()
    return None
