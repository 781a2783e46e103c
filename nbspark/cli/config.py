"""The config file, which stands in for flags.

A top-level key serves every command that has it, a table such as [train] serves one, and [spark] holds Spark's
properties.
"""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from nbspark.errors import InputError
from nbspark.options.base import TEXTS, refuse_unknown


def read_config(path: str, command: str, keys: Mapping[str, Collection[str]]) -> dict[str, Any]:
    """The options for one command. `keys` holds the names of each command's options."""
    try:
        stored = _underscored(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config file {path}: {error}") from None
    properties = [f"{key}={value}" for key, value in _flattened(_table(stored.pop("spark", {}), "spark"))]
    sections = {name: _underscored(_table(stored.pop(name), name)) for name in keys if name in stored}
    refuse_unknown(stored, also=sorted({key for own in keys.values() for key in own}))
    for name, section in sections.items():
        refuse_unknown(section, also=list(keys[name]))
    # `keep` is a number of versions for prune, and a condition for predict.
    if isinstance(stored.get("keep"), int) != (command == "prune"):
        stored.pop("keep", None)
    shared = {key: value for key, value in stored.items() if key in keys[command]}
    options = shared | sections.get(command, {})
    return options | {"conf": [*properties, *TEXTS.checked("conf", options.get("conf", ()))]}


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"In the config file, '{name}' must be a table: [{name}].")
    return value


def _underscored(table: dict[str, Any]) -> dict[str, Any]:
    """Keys are flags' names, with dashes or underscores."""
    options = {key.replace("-", "_"): value for key, value in table.items()}
    for name in ("calibrate", "refine"):
        if isinstance(options.get(f"no_{name}"), bool):
            options[name] = not options.pop(f"no_{name}")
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
