"""`.env.example` and the table of settings cannot drift from the settings, or from docker-compose.yml."""

import re
from pathlib import Path

from magallanes.settings import Settings, variable

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / ".env.example").read_text()
LINES = dict(re.findall(r"^# (\w+)=(.*)$", EXAMPLE, re.MULTILINE))
COMPOSE = dict(re.findall(r"\$\{(\w+):-(.*?)\}", (ROOT / "docker-compose.yml").read_text()))


def test_it_names_every_variable_and_no_other():
    settings = {variable(field) for field in Settings.model_fields} - {"LANGFUSE_HOST"}  # an older name
    assert set(LINES) == settings | set(COMPOSE)


def test_the_table_names_every_setting_but_the_services_addresses():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`([A-Z]+_[A-Z_]+)`", reference))
    services = ("wikipedia", "arxiv", "openalex", "pubmed", "tavily", "brave")
    fields = Settings.model_fields.keys() - {f"{service}_url" for service in services}
    assert named == {variable(field) for field in fields}


def test_a_plain_copy_changes_nothing():
    defaults = Settings()
    Path(".env").write_text(EXAMPLE)
    assert Settings() == defaults


def test_its_values_are_the_defaults():
    defaults = Settings()
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in LINES.items()))
    changed = {field for field, value in Settings() if value != getattr(defaults, field)}
    assert changed == {"database_url", "langfuse_base_url", "langfuse_public_key", "langfuse_secret_key"}
    assert COMPOSE.items() <= LINES.items()
