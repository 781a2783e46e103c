"""Commands built from groups of options: the flags and their help."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
from click.core import ParameterSource

from nbspark.cli.config import read_config
from nbspark.cli.run import Run, RunSettings
from nbspark.options.base import Option, Options, flag, option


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
            given = _typed_by_user(values)
            stored = read_config(given.pop("config"), name, _config_keys(group)) if "config" in given else {}
            options = stored | given | {"conf": [*stored.get("conf", ()), *given.get("conf", ())]}
            _check(options, shown)
            with Run(options, arguments_are_paths=argument != "TEXT") as run:
                function(run)

        made = click.Command(name, params=params, callback=callback, help=function.__doc__)
        group.add_command(made)
        return made

    return add


def _typed_by_user(values: dict[str, Any]) -> dict[str, Any]:
    """Click's defaults are left out, or they would win over the config file."""
    source_of = click.get_current_context().get_parameter_source
    given = {name: value for name, value in values.items() if source_of(name) is ParameterSource.COMMANDLINE}
    if not values.get("input"):
        given.pop("input", None)
    return given


def _config_keys(group: click.Group) -> dict[str, set[str]]:
    def is_key(parameter: click.Parameter) -> bool:
        return parameter.name != "config" and not getattr(parameter, "hidden", False)

    return {name: {str(p.name) for p in made.params if is_key(p)} for name, made in group.commands.items()}


def _check(given: dict[str, Any], groups: tuple[type[Options], ...]) -> None:
    """A wrong value shows before an engine starts. How options fit together may depend on the model, and waits."""
    for group in groups:
        for name, (declared, _) in group.declared().items():
            if name in given:
                declared.checked(name, given[name])


def _flag(name: str, declared: Option, default: Any, hidden: bool = False) -> click.Option:
    if declared.kind is bool:
        names = flag(name) if default is False else f"{flag(name)}/--no-{flag(name)[2:]}"
        return click.Option(
            [names], is_flag=True, default=default, show_default=bool(default), help=declared.help, hidden=hidden
        )
    return click.Option(
        [flag(name)],
        type=_flag_type(declared),
        default=default or None,
        show_default=True,
        multiple=declared.repeats,
        metavar=declared.metavar,
        help=declared.help,
        hidden=hidden,
    )


def _flag_type(declared: Option) -> Any:
    if declared.choices:
        return click.Choice(declared.choices)
    return declared.kind if declared.kind in (int, float) else str
