"""Settings. Flags win over environment variables, which win over a `.env` file."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from magallanes.errors import InputError

EXTRACTIVE = "extractive"
OWN_MODEL = "python:"  # begins the name of a LangChain model that a Python caller brings
DEFAULT_OPENAI_MODEL = "gpt-5.4-mini"

_SECRET_NAME = re.compile("(?<!cache.)key|token|auth|secret|password|cookie", re.I)


def _as_keyword(name: str, *keywords: str) -> str:
    """One of our own words however it is capitalised, or else a model's name, whose case matters to its service."""
    name = name.strip()
    return name.lower() if name.lower() in keywords else name


ModelName = Annotated[str, AfterValidator(lambda name: _as_keyword(name, EXTRACTIVE))]
_EmbeddingsName = Annotated[str, AfterValidator(lambda name: _as_keyword(name, "local", "none"))]


@dataclass(frozen=True)
class Owner:
    """Whose runs and memory an operation works on."""

    tenant: str
    user: str


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MAGALLANES_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    home: Path = Field(
        default_factory=lambda: platformdirs.user_data_path("magallanes"),
        description="Folder of the embedded database. Default: your data folder.",
    )
    database_url: SecretStr | None = Field(None, description="Use this Postgres (15 or later) instead.")
    tenant: str = Field("default", description="The team that runs and memory belong to.")
    user: str = Field("default", description="The person that runs and memory belong to.")
    model: ModelName | None = Field(None, description="A model name, or `extractive`.")
    embeddings: _EmbeddingsName = Field(
        "local", description="`local`, `none`, or a model at an OpenAI-compatible endpoint."
    )
    embeddings_url: str | None = Field(None, description="That endpoint. Default: the chat model's.")
    embeddings_key: SecretStr | None = Field(None, description="Its key, if it is not the chat model's endpoint.")
    ocr: Literal["auto", "on", "off"] = Field(
        "auto", description="`auto` reads scans if Tesseract is here, `on` also downloads it, and `off` does neither."
    )
    ocr_language: str | None = Field(
        None,
        pattern=r"^\w[\w/]*(\+\w[\w/]*)*$",
        description="Such as `spa` or `deu+eng`. Default: found for each page.",
    )
    prompt_tokens: int | None = Field(None, ge=2500, description="The longest prompt. Default: it follows the model.")
    section_turns: int | None = Field(None, ge=2, description="Turns of research in a section. Default: by the depth.")
    api: Literal["auto", "chat", "responses"] = Field(
        "auto", description="`chat`, `responses`, or `auto`: Responses for OpenAI and Azure."
    )
    background: bool = Field(True, description="Use background responses, which the provider stores.")
    relay: bool = Field(True, description="Send paid requests from a process that outlives a kill.")
    reasoning_effort: str | None = Field(None, description="Such as `low` or `high`. Default: the model's own.")
    reply_tokens: int = Field(32_000, ge=256, description="The longest reply, with its reasoning.")
    extra_body: dict[str, Any] = Field({}, description="More fields for each model request, as a JSON object.")
    extra_headers: dict[str, str | None] = Field({}, repr=False, description="More headers, as a JSON object.")
    call_timeout: float = Field(300, gt=0, description="Seconds for each try. A model gets those of all tries at once.")
    retries: int = Field(4, ge=0, description="Further tries after a failure that may pass.")
    price_input: float | None = Field(None, ge=0, allow_inf_nan=False, description="US dollars a million tokens sent.")
    price_output: float | None = Field(None, ge=0, allow_inf_nan=False, description="The same for tokens received.")
    price_cached: float | None = Field(None, ge=0, allow_inf_nan=False, description="The same for cached tokens sent.")
    lease: float = Field(30, ge=2, description="Seconds after which a frozen process loses its run.")
    worker_tries: int = Field(5, ge=1, description="Failures in a row after which a queued run is dead.")
    memory_relevance: float = Field(1, ge=0, le=10, description="How much relevance counts in choosing memories.")
    memory_recency: float = Field(1, ge=0, le=10, description="How much recency counts.")
    memory_confidence: float = Field(1, ge=0, le=10, description="How much confidence counts.")
    memory_half_life: float = Field(90, gt=0, description="Days in which a memory loses half its bonus for being new.")

    openai_api_key: SecretStr | None = Field(
        None, validation_alias="OPENAI_API_KEY", description="Key of the model's service."
    )
    openai_base_url: str | None = Field(
        None, validation_alias="OPENAI_BASE_URL", description="Any OpenAI-compatible endpoint. Needs no key."
    )
    openai_org_id: str | None = Field(None, validation_alias="OPENAI_ORG_ID", description="OpenAI's organization.")
    openai_project_id: str | None = Field(None, validation_alias="OPENAI_PROJECT_ID", description="OpenAI's project.")

    tavily_api_key: SecretStr | None = Field(None, validation_alias="TAVILY_API_KEY", description="Key of Tavily.")
    brave_api_key: SecretStr | None = Field(None, validation_alias="BRAVE_API_KEY", description="Key of Brave Search.")
    openalex_api_key: SecretStr | None = Field(
        None, validation_alias="OPENALEX_API_KEY", description="Key of OpenAlex, for more searches a day."
    )
    ncbi_api_key: SecretStr | None = Field(
        None, validation_alias="NCBI_API_KEY", description="Key of PubMed, for more requests a second."
    )
    contact: str | None = Field(None, description="Your e-mail address, sent to web sites. Wikipedia asks for one.")
    wikipedia_url: str = Field("https://{lang}.wikipedia.org", description="Address of Wikipedia, or of a mirror.")
    arxiv_url: str = Field("https://export.arxiv.org", description="Address of arXiv's API.")
    openalex_url: str = Field("https://api.openalex.org", description="Address of OpenAlex's API.")
    pubmed_url: str = Field("https://eutils.ncbi.nlm.nih.gov/entrez/eutils", description="Address of PubMed's API.")
    tavily_url: str = Field("https://api.tavily.com", description="Address of Tavily's API.")
    brave_url: str = Field("https://api.search.brave.com", description="Address of Brave's API.")

    langfuse_public_key: str | None = Field(
        None, validation_alias="LANGFUSE_PUBLIC_KEY", description="With the secret key, turns tracing on."
    )
    langfuse_secret_key: SecretStr | None = Field(
        None, validation_alias="LANGFUSE_SECRET_KEY", description="Secret key of the Langfuse project."
    )
    langfuse_base_url: str | None = Field(
        None, validation_alias="LANGFUSE_BASE_URL", description="Your Langfuse server. Default: Langfuse Cloud."
    )
    langfuse_host: str | None = Field(
        None, validation_alias="LANGFUSE_HOST", description="The older name of LANGFUSE_BASE_URL."
    )
    langfuse_tracing_enabled: bool = Field(
        True, validation_alias="LANGFUSE_TRACING_ENABLED", description="If false, runs send no traces."
    )
    langfuse_tracing_environment: str | None = Field(
        None, validation_alias="LANGFUSE_TRACING_ENVIRONMENT", description="Environment of traces and scores."
    )

    @field_validator("ocr", mode="before")
    @classmethod
    def _switched(cls, value: object) -> object:
        """Take what the other switches take."""
        word = str(value).lower()
        return {"true": "on", "1": "on", "yes": "on", "false": "off", "0": "off", "no": "off"}.get(word, word)

    @field_validator("home")
    @classmethod
    def _expanded(cls, home: Path) -> Path:
        """Expand a leading ~, since no shell does that for .env."""
        return Path(os.path.expanduser(home))  # noqa: PTH111 (Path raises on an unknown user)

    @property
    def owner(self) -> Owner:
        return Owner(self.tenant, self.user)

    @property
    def langfuse_url(self) -> str:
        return (self.langfuse_base_url or self.langfuse_host or "https://cloud.langfuse.com").rstrip("/")

    @property
    def default_model(self) -> str:
        return self.model or (DEFAULT_OPENAI_MODEL if self.openai_api_key or self.openai_base_url else EXTRACTIVE)

    @property
    def secrets(self) -> list[str]:
        keys = [value.get_secret_value().strip() for _, value in self if isinstance(value, SecretStr)]
        extras = [*self.extra_headers.items(), *self.extra_body.items()]
        named_so = [value for name, value in extras if isinstance(value, str) and _SECRET_NAME.search(name)]
        return keys + [value.rpartition(" ")[2] for value in named_so]  # without a scheme such as Bearer


def variable(field: str) -> str:
    """The environment variable behind a setting."""
    known = Settings.model_fields.get(field)
    if not known:  # pydantic names a setting that has an alias by that
        return field.upper()
    return str(known.validation_alias or f"MAGALLANES_{field}").upper()


def load_settings(**flags: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{variable(str(problem['loc'][0]))}: {problem['msg']}. Mend or unset it.") from None
    except SettingsError as error:
        name = variable(str(error).split('"')[1])
        raise InputError(f'{name} is not JSON. Write it as {{"name": "value"}}, or unset it.') from None
    except (UnicodeError, OSError) as error:
        raise InputError(f"Cannot read .env ({error}). Save it as UTF-8, or remove it.") from None
