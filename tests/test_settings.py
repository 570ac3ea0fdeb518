"""Settings as typed in flags and in TOML, and what is said when they are wrong."""

import math
import re

import pytest

from crawler.errors import UsageError
from crawler.settings import DEFAULTS, OPTIONS, Settings, checked


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        *[("delay", typed, 0.5) for typed in [0.5, "0.5", "500ms"]],
        ("delay", 1e-5, 1e-5),
        ("max_wait", "Forever", math.inf),
        ("max_bytes", "2GiB", 2**31),
        ("max_depth", " 0 ", 0),
        ("max_depth", "none", None),
        ("scope", "HOST", "host"),
        ("exclude", r"\.pdf$", (r"\.pdf$",)),
        ("exclude", [""], ()),
        ("sitemaps", False, False),
    ],
)
def test_a_value_is_read(name, typed, value):
    assert checked({name.replace("_", "-"): typed}) == {name: value}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"dealy": 1}, "dealy is not a setting. Did you mean delay?"),
        ({"scope": "hots"}, "Did you mean host?"),
        *[({"delay": bad}, f"--delay cannot be {bad!r}: expected a time") for bad in [-1, "0,5", True, math.nan, 1e30]],
        *[({"per_host": bad}, "expected a whole number, 1 or more") for bad in [0, 1.5, "many"]],
        ({"timeout": 0}, "above zero"),
        ({"max_bytes": "lots"}, "a size such as 500MB"),
        ({"include": "*.pdf"}, "expected a regular expression"),
        ({"sitemaps": "no"}, "true or false"),
        ({"user_agent": "bot\r\nX: y"}, "--user-agent cannot be"),
        ({"per-host": 1, "per_host": 2}, "set twice"),
    ],
)
def test_a_wrong_value_is_named_with_what_was_expected(values, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        checked(values)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_value_of_any_type_is_taken_or_refused_by_name(name):
    for value in [True, -1, 1.5, math.inf, "", "\0", [[]], {"a": 1}]:
        try:
            assert list(checked({name: value}, "job.toml")) == [name]
        except UsageError as error:
            assert str(error).startswith(f"job.toml: {name}")


@pytest.mark.parametrize("name", ["header", "proxy"])
def test_a_secret_is_never_shown(name):
    with pytest.raises(UsageError) as error:
        checked({name: "SECRET"})
    assert "SECRET" not in f"{error.value} {Settings(**{name: 'SECRET'})}"


def test_later_layers_win():
    settings = Settings.layered({"delay": 5, "scope": "host"}, {"delay": 2})
    assert (settings.delay, settings.scope, settings.per_host) == (2, "host", 1)


def test_the_user_agent_is_honest_and_carries_the_contact():
    assert re.fullmatch(r"polite-crawler/\d\S*", DEFAULTS.agent_header)
    assert Settings(contact="ann@example.org").agent_header == f"{DEFAULTS.user_agent} (+ann@example.org)"
