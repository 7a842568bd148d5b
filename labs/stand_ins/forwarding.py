"""The configured model as the brain of the loopback server, which can then witness its requests."""

import openai

from labs.stand_ins.model_server import Brain, Fault
from magallanes.errors import InputError
from magallanes.models.chat_completions import DEFAULT_URL
from magallanes.models.openai_errors import explain
from magallanes.settings import Settings
from magallanes.text import Json


def forwarding_brain(settings: Settings) -> Brain:
    if not (settings.openai_api_key or settings.openai_base_url):
        raise InputError("That model needs OPENAI_API_KEY or OPENAI_BASE_URL. Set one, or leave out --model.")
    key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "none"
    url = settings.openai_base_url or DEFAULT_URL
    client = openai.OpenAI(api_key=key, base_url=url, timeout=settings.call_timeout, max_retries=settings.retries)

    def brain(body: Json) -> Json | Fault:
        try:
            [choice] = client.chat.completions.create(**body).choices
        except openai.APIError as error:
            return Fault(getattr(error, "status_code", 502), str(explain(error, url)).replace(key, "[key]"))
        return choice.message.model_dump(include={"content", "tool_calls"}) | {"finish_reason": choice.finish_reason}

    return brain
