"""A model behind an OpenAI-compatible service. No vendor is named here: the service's own answers say what to do."""

import time

from pydantic import ValidationError

from magallanes.calls import http
from magallanes.calls.call import Usage
from magallanes.calls.delivery import GATEWAY_TIMEOUTS, json_in
from magallanes.calls.paid import Sender, current_sender
from magallanes.errors import ServiceError, SlowError, TransientError
from magallanes.models import background, chat_completions, responses
from magallanes.models.base import TooLongError
from magallanes.models.cut_prompts import CutPrompts
from magallanes.models.dialect import Dialect
from magallanes.models.endpoint import Endpoint
from magallanes.models.failures import Failure
from magallanes.models.messages import Prompt, Reply
from magallanes.models.usage import ReportedUsage
from magallanes.settings import Settings
from magallanes.text import Json, omitting

_APIS = {"chat": ("chat/completions", chat_completions.encode), "responses": ("responses", responses.encode)}
_NEARLY = 0.9  # of its cap; a reply that broke off sooner met a limit of the server's own
_SLOW = 50  # seconds; a connection that ends after this long was most likely cut by a gateway while the model worked


class ServiceModel:
    def __init__(self, name: str, settings: Settings, effort: str | None = None) -> None:
        self.name, self._effort, self._extra_body = name, effort, settings.extra_body
        self._endpoint = Endpoint(settings)
        self._cuts = CutPrompts(self._endpoint.is_plain_http)
        self._service = f"The model's service at {self._endpoint.host}"
        self._patience = settings.call_timeout * (settings.retries + 1)
        self.dialect = Dialect.first(name, settings, self._endpoint.prefers_responses)

    def reply(self, prompt: Prompt) -> Reply:
        sender, began = current_sender(), time.monotonic()
        try:
            while (outcome := self._ask(prompt, sender)) is None:
                began = time.monotonic()
        except http.NoReplyError as error:
            if isinstance(error, http.LateError) or (error.was_sent and time.monotonic() - began > _SLOW):
                advice = "MAGALLANES_CALL_TIMEOUT sets the wait."
                raise SlowError(f"{self._service} did not answer in time. {advice}") from None
            advice = "Check the network and OPENAI_BASE_URL."
            raise TransientError(f"{self._service} cannot be reached: {error}. {advice}") from None
        if isinstance(outcome, Reply):
            return outcome
        if outcome.status in GATEWAY_TIMEOUTS and time.monotonic() - began > _SLOW:
            raise SlowError(f"{self._service} gave up on the model ({outcome.status}). Raise its gateway's time limit.")
        raise outcome.error(self._endpoint.host)

    def _ask(self, prompt: Prompt, sender: Sender) -> Reply | Failure | None:
        """Collect the answer or send a request. None means that another request should follow at once."""
        dialect = self.dialect
        answer = sender.collect() or self._send(prompt, dialect, sender)
        cap = min(dialect.cap, sender.allowance or dialect.cap)
        outcome = self._read(answer, prompt, sender) if answer.status == 200 else Failure.in_reply(answer)
        if isinstance(outcome, Failure):
            if cause := outcome.failed_turn:
                return Reply.failed(prompt, cause)
            if (adapted := dialect.after(outcome, prompt, cap)) == dialect:
                return outcome
            self.dialect = adapted
            return None
        if self._cuts.was_cut(prompt, outcome.usage):
            sender.discard(outcome.usage)
            raise TooLongError(
                f"{self._service} silently cuts even a shortened prompt, to {outcome.usage.input:,} tokens. "
                "Give it a larger context: for Ollama, set OLLAMA_CONTEXT_LENGTH."
            )
        reached_cap = outcome.is_cut_off and outcome.usage.output >= cap * _NEARLY
        if reached_cap and cap < dialect.cap:  # the budget cut it, which is no fault of the model's
            sender.discard(outcome.usage)
            return None
        return outcome

    def _send(self, prompt: Prompt, dialect: Dialect, sender: Sender) -> http.Reply:
        cap = min(dialect.cap, sender.admit() or dialect.cap)
        path, encode = _APIS[dialect.api]
        body = {"model": self.name, **encode(prompt, dialect, cap, self._effort), **self._extra_body}
        body = omitting(body, *(name for name, value in self._extra_body.items() if value is None))
        stored_by = self._endpoint.id if dialect.api == "responses" and body.get("store") else None
        return sender.send(self._endpoint.request("POST", path, body), self._patience, stored_by=stored_by)

    def _read(self, answer: http.Reply, prompt: Prompt, sender: Sender) -> Reply | Failure:
        """Read an answer that came with status 200, by its shape, since an earlier attempt may have asked for it."""
        body = json_in(answer)
        if isinstance(body, dict) and background.is_pending(body):
            answer = background.poll(self._endpoint, body, sender, self._patience)
            if answer.status == 404:
                sender.lose()
                raise TransientError(f"{self._service} no longer has a background response. See MAGALLANES_BACKGROUND.")
            if answer.status != 200:  # the id stays in the inbox, so the next try asks for the same response
                raise Failure.in_reply(answer).error(self._endpoint.host)
            body = json_in(answer)
        if isinstance(body, list) and body:
            body = body[0]
        if isinstance(body, dict) and (error := _error_in(body)):
            failure = Failure.of(200, error)
            if not failure.failed_turn:
                sender.discard(_billed(body, prompt))
            return failure
        try:
            if isinstance(body, dict) and "output" in body and "choices" not in body:
                return responses.decode(responses.Response.model_validate(body), prompt)
            return chat_completions.decode(chat_completions.Completion.model_validate(body), prompt)
        except ValidationError:
            sender.discard(_billed(body, prompt))
            raise self._odd(answer) from None

    def _odd(self, answer: http.Reply) -> ServiceError:
        said = Failure.in_reply(answer).message
        return TransientError(
            f"{self._endpoint.host} did not answer like a chat service ({said}). Check OPENAI_BASE_URL."
        )


def _error_in(body: Json) -> object:
    ended_badly = body.get("status") in ("failed", "cancelled") and f"the response is {body['status']}"
    return chat_completions.error_in(body) or ended_badly


def _billed(body: object, prompt: Prompt) -> Usage:
    """What a 200 without a usable reply says that it used. If it does not say, its prompt may have been billed."""
    try:
        reported = ReportedUsage.model_validate(body.get("usage") if isinstance(body, dict) else None)
    except ValidationError:
        return Usage.of(prompt.size, 0)
    return reported.completed(prompt.size, 0)
