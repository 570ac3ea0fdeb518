"""Read settings from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from crawler.errors import UsageError
from crawler.inputs.text import read_text
from crawler.settings import FILE, OPTIONS, checked

# A config file may also say what to crawl and where to put it.
_PLACES = ("urls", "seeds", "out")


def read_config(path: str | Path) -> dict[str, Any]:
    """Checked settings, and any of `urls`, `seeds` and `out`. Paths count from the file's folder."""
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    for key, value in values.items():
        option = OPTIONS.get(key.replace("-", "_"))
        is_path = key in ("seeds", "out") or (option and option.kind is FILE)
        if is_path and isinstance(value, str) and value != "none":
            values[key] = str(Path(path).parent / Path(value).expanduser())
    places = {key: values.pop(key) for key in _PLACES if key in values}
    if isinstance(places.get("urls"), str):
        places["urls"] = [places["urls"]]
    for key, value in places.items():
        if not all(isinstance(each, str) for each in (value if key == "urls" and isinstance(value, list) else [value])):
            raise UsageError(f"{path}: {key} cannot be {value!r}: expected text in quotes.")
    return checked(values, str(path)) | places
