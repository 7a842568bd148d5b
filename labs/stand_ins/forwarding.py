"""The configured model as the brain of the loopback server, which can then witness its requests."""

from labs.stand_ins.model_server import Brain, Fault
from magallanes.calls.delivery import json_in
from magallanes.calls.http import NoReplyError, send_to_service
from magallanes.errors import InputError
from magallanes.masking import Masker
from magallanes.models.endpoint import Endpoint
from magallanes.models.failures import Failure
from magallanes.settings import Settings
from magallanes.text import Json


def forwarding_brain(settings: Settings) -> Brain:
    if not (settings.openai_api_key or settings.openai_base_url):
        raise InputError("That model needs OPENAI_API_KEY or OPENAI_BASE_URL. Set one, or leave out --model.")
    endpoint, mask = Endpoint(settings), Masker(settings.secrets)

    def brain(body: Json) -> Json | Fault:
        try:
            reply = send_to_service(endpoint.request("POST", "chat/completions", body), settings.call_timeout)
        except NoReplyError as error:
            return Fault(502, f"{endpoint.host} cannot be reached: {error}.")
        match json_in(reply):
            case {"choices": [{"message": dict(message)} as choice]}:
                return message | {"finish_reason": choice.get("finish_reason")}
        failure = Failure.in_reply(reply)
        return Fault(502 if reply.status == 200 else reply.status, mask(failure.everything))

    return brain
