"""Options as people type them."""

import pytest
from typer.testing import CliRunner

from magallanes.cli import app
from magallanes.cli.options import duration
from magallanes.errors import InputError


def test_durations():
    assert [duration(it, "--timeout") for it in ("90", "1.5s", "1h30m", "2d")] == [90, 1.5, 5400, 172800]
    for bad in ("", "-1", "1h30", "nan", "999999999w"):
        with pytest.raises(InputError):
            duration(bad, "--timeout")


def test_durations_are_read_as_people_write_them():
    assert [duration(it, "") for it in ("90", "5min", "1H", "1h 30m", "2 days")] == [90, 300, 3600, 5400, 172800]


def test_a_brief_without_quotes_is_told_to_have_them():
    result = CliRunner().invoke(app, ["run", "Who", "was", "Elcano?", "--source", "."])
    assert result.exit_code == 2 and "(was Elcano?). Put a text of several words in quotes." in result.stderr
