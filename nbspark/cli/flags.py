"""Commands built from groups of options: the flags, their help, and the config file that stands in for them."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from nbspark.cli.run import Run, RunSettings
from nbspark.errors import InputError
from nbspark.options.base import Option, Options, flag, option, refuse_unknown

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


@dataclass(frozen=True)
class Config(Options):
    config: str | None = option(None, str, "TOML file of options; flags win over it.", metavar="FILE.toml")


def command(
    group: click.Group, *groups: type[Options], argument: str | None = None, refused: type[Options] = Options
) -> Callable[[Callable[[Run], None]], click.Command]:
    """Add a command whose function gets only the options that the user gave.

    `refused` options are hidden flags, there so that the workflow can say why it does not take them.
    """

    def add(function: Callable[[Run], None]) -> click.Command:
        name = function.__name__
        shown: tuple[type[Options], ...] = (*groups, RunSettings)
        declared = {key: value for options in shown for key, value in options.declared().items()} | Config.declared()
        params: list[click.Parameter] = [click.Argument(["input"], nargs=-1, metavar=argument)] if argument else []
        params += [_flag(key, *value) for key, value in declared.items()]
        params += [_flag(key, *value, hidden=True) for key, value in refused.declared().items()]

        def callback(**values: Any) -> None:
            context = click.get_current_context()
            given = {
                key: v for key, v in values.items() if context.get_parameter_source(key) is ParameterSource.COMMANDLINE
            }
            if not values.get("input"):
                given.pop("input", None)
            stored = _config(given.pop("config"), group, name, shown) if "config" in given else {}
            with Run(stored | given | {"conf": [*stored.get("conf", ()), *given.get("conf", ())]}) as run:
                function(run)

        made = click.Command(name, params=params, callback=callback, help=function.__doc__)
        group.add_command(made)
        return made

    return add


def _flag(name: str, declared: Option, default: Any, hidden: bool = False) -> click.Option:
    if declared.kind is bool:
        names = f"{flag(name)}/--no-{flag(name)[2:]}" if default else flag(name)
        return click.Option(
            [names], is_flag=True, default=default, show_default=default, help=declared.help, hidden=hidden
        )
    kind = (
        click.Choice(declared.choices) if declared.choices else declared.kind if declared.kind in (int, float) else str
    )
    return click.Option(
        [flag(name)], type=kind, default=default or None, show_default=True, multiple=declared.repeats,
        metavar=declared.metavar, help=declared.help, hidden=hidden,
    )  # fmt: skip


def _config(path: str, group: click.Group, name: str, groups: tuple[type[Options], ...]) -> dict[str, Any]:
    """Top-level keys serve every command that has them, [name] serves one, and [spark] holds Spark's properties."""
    try:
        stored = _underscored(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config file {path}: {error}") from None
    properties = [f"{key}={value}" for key, value in _flattened(_table(stored.pop("spark", {}), "spark"))]
    sections = {key: _underscored(_table(stored.pop(key), key)) for key in group.commands if key in stored}
    keys = {key: [p.name for p in made.params if p.name and p.name != "config"] for key, made in group.commands.items()}
    refuse_unknown(stored, also=sorted({key for own in keys.values() for key in own}))
    for key, section in sections.items():
        refuse_unknown(section, also=keys[key])
    own = {"input", *(key for options in groups for key in options.declared())} & set(keys[name])
    return {key: value for key, value in stored.items() if key in own} | sections.get(name, {}) | {"conf": properties}


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"In the config file, '{name}' must be a table: [{name}].")
    return value


def _underscored(table: dict[str, Any]) -> dict[str, Any]:
    """Keys are flags' names, with dashes or underscores."""
    options = {key.replace("-", "_"): value for key, value in table.items()}
    if isinstance(options.get("no_calibrate"), bool):
        options["calibrate"] = not options.pop("no_calibrate")
    return options


def _flattened(table: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    pairs = []
    for key, value in table.items():
        if isinstance(value, dict):
            pairs += _flattened(value, f"{prefix}{key}.")
        else:
            name = "spark." + (prefix + key).removeprefix("spark.")
            pairs.append((name, str(value).lower() if isinstance(value, bool) else value))
    return pairs
