"""What a release offered to programs and scripts is still there. Things may be added, but not taken or changed."""

import json

import pytest

import magallanes
from tests.releases import surface, tour
from tests.releases.voyage import RELEASES

RELEASED = {path.name: json.loads(path.read_text()) for path in sorted(RELEASES.glob("*.surface.json"))}


def assert_compatible(part, present):
    assert RELEASED
    broken = [line for name, it in RELEASED.items() for line in surface.breaks(it[part], present, f"{name}: {part}")]
    assert not broken, "\n".join(broken)


def test_the_python_names_are_compatible():
    assert_compatible("python", surface.python_names())


def test_the_commands_are_compatible():
    assert_compatible("commands", surface.commands())


def test_the_variables_are_compatible():
    assert_compatible("variables", surface.variables())


def test_the_json_and_the_exit_codes_are_compatible(server):
    assert_compatible("outputs", tour.outputs(server))


@pytest.mark.parametrize("name", RELEASED)
def test_a_release_recorded_the_json_of_every_command(name):
    offered = {command for command, usage in RELEASED[name]["commands"].items() if "--json" in usage}
    recorded = {f"magallanes {label.partition(':')[0]}" for label in RELEASED[name]["outputs"]}
    assert offered <= recorded


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (lambda claim, limit=5: None, []),
        (lambda claim="", limit=5, more=None, *, strict=False, **options: None, []),
        (lambda claim: None, ["limit is gone"]),
        (lambda text, limit=5: None, ["claim is gone", "text is new and required"]),
        (lambda claim, limit=6: None, ["limit/default was '5' and is '6'"]),
        (lambda claim, limit: None, ["limit/required was False and is True", "limit/default is gone"]),
        (lambda claim, more=None, limit=5: None, ["limit/position was 1 and is 2"]),
        (lambda claim, limit=5, *, strict: None, ["strict is new and required"]),
        (
            lambda claim, *, limit=5: None,
            ["limit/kind was 'POSITIONAL_OR_KEYWORD' and is 'KEYWORD_ONLY'", "limit/position is gone"],
        ),
    ],
)
def test_the_comparison_tells_a_changed_signature_from_a_longer_one(later, expected, monkeypatch):
    monkeypatch.setattr(magallanes, "supports", lambda claim, limit=5: None)
    released = surface.python_names()
    monkeypatch.setattr(magallanes, "supports", later)
    found = surface.breaks(released, surface.python_names())
    assert [line.removeprefix("/supports/parameters/") for line in found] == expected


def test_the_comparison_tells_a_lost_key_from_a_new_one():
    released = list(tour.key_paths({"hits": [{"path": "a"}]}))
    longer = list(tour.key_paths({"hits": [{"path": "a", "page": 1}], "took": 2}))
    renamed = list(tour.key_paths({"hits": [{"file": "a"}]}))
    assert list(surface.breaks(released, longer, "search")) == []
    assert list(surface.breaks(released, renamed, "search")) == ["search: .hits[].path is gone"]
