"""The public surface as data, and what counts as breaking it.

Write VERSION.surface.json once for each release, from the root of the checkout:

    python -m tests.releases.surface [NAME]

Never edit or replace the surface of an earlier release.
"""

import dataclasses
import inspect
import json
import os
import re
from pathlib import Path

import typer

import magallanes
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import ModelServer
from magallanes.cli import app
from tests.releases.tour import outputs
from tests.releases.voyage import ROOT, installation, new_record


def breaks(released, present, path=""):
    """Yield a line for each thing that was taken away or changed. Lists are sets, and may grow.

    An addition breaks nothing, unless it is `required` of callers that do not know of it.
    """
    if isinstance(released, dict) and isinstance(present, dict):
        for name, value in released.items():
            if name in present:
                yield from breaks(value, present[name], f"{path}/{name}")
            else:
                yield f"{path}/{name} is gone"
        for name, value in present.items():
            if name not in released and isinstance(value, dict) and value.get("required"):
                yield f"{path}/{name} is new and required"
    elif isinstance(released, list) and isinstance(present, list):
        yield from (f"{path}: {item} is gone" for item in released if item not in present)
    elif released != present and not (path.endswith("/required") and released):
        yield f"{path} was {released!r} and is {present!r}"


def python_names():
    """Each name in `__all__`, without annotations or home modules, on which no caller depends."""
    return {name: _described(getattr(magallanes, name)) for name in magallanes.__all__}


def _described(value):
    if inspect.isclass(value) and issubclass(value, Exception):
        return {"bases": [base.__name__ for base in value.__mro__[1:]], "exit_code": value.exit_code}
    if dataclasses.is_dataclass(value):
        return {"fields": [field.name for field in dataclasses.fields(value)], "parameters": _parameters(value)}
    if inspect.isclass(value):
        return {"members": _members(value)}
    return {"parameters": _parameters(value)} if callable(value) else {}


def _members(protocol):
    """What a user's own class must have."""
    names = [name for name in (*dir(protocol), *inspect.get_annotations(protocol)) if not name.startswith("_")]
    return {name: {"required": True} | _described(getattr(protocol, name, None)) for name in names}


def _parameters(function):
    described = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        has_default = parameter.default is not parameter.empty
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        facts = {"kind": parameter.kind.name, "required": not (has_default or is_variadic)}
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            facts["position"] = position
        if has_default:
            facts["default"] = repr(parameter.default)
        described[parameter.name] = facts
    return described


def commands():
    """Each command and subcommand with its flags, and its arguments by position, since nobody types their names."""
    return dict(_commands(typer.main.get_command(app), "magallanes"))


def _commands(command, path):
    arguments = [it for it in command.params if it.param_type_name == "argument"]
    options = [it for it in command.params if it.param_type_name == "option"]
    described = {f"argument {position}": _usage(it) for position, it in enumerate(arguments, 1)}
    for option in options:
        for flag in (*option.opts, *option.secondary_opts):
            described[flag] = _usage(option) | {"takes_value": not option.is_flag}
    yield path, described
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{path} {name}")


def _usage(parameter):
    facts = {"required": parameter.required}
    if parameter.multiple:
        facts["repeats"] = True
    if parameter.default is not None:
        facts["default"] = str(parameter.default)
    if choices := parameter.type_descriptor.choices:
        facts["choices"] = list(choices)
    return facts


def variables():
    """The variables in `.env.example`, which its own test keeps in step with the settings."""
    return sorted(re.findall(r"^# (\w+)=", (ROOT / ".env.example").read_text(), re.MULTILINE))


def main():
    record = new_record(".surface.json")
    surface = {"python": python_names(), "commands": commands(), "variables": variables()}
    with installation(Path("/tmp/voyage-surface")), ModelServer(extractive_brain) as server:
        os.environ.update(server.env)
        surface["outputs"] = outputs(server)
    record.write_text(json.dumps(surface, indent=1, sort_keys=True) + "\n")
    print(record)


if __name__ == "__main__":
    main()
