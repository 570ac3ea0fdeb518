"""Meta robots, X-Robots-Tag, and owners' wishes about use."""

import pytest

from crawler.model import Mark
from crawler.robots import RobotsTxt
from crawler.robots.directives import read_directives
from crawler.robots.signals import refuses

BOTH = Mark.NOFOLLOW | Mark.NOINDEX


@pytest.mark.parametrize(
    ("value", "marks"),
    [
        ("nofollow", Mark.NOFOLLOW),
        ("NoIndex", Mark.NOINDEX),
        ("noarchive", Mark.WITHHELD),
        ("none", BOTH),
        ("noindex nofollow", BOTH),
        ("no-index; no follow", BOTH),
        ("all, index, follow, nosnippet, noimageindex", 0),
        ("follow, nofollow", Mark.NOFOLLOW),
        ("OurBot: noindex, nofollow", BOTH),
        ("otherbot: noindex, nofollow", 0),
        ("noindex, otherbot: noarchive, ourbot/1.0: nofollow", BOTH),
        ("otherbot: noindex\nnofollow", Mark.NOFOLLOW),
        ("max-image-preview: none", 0),
        ("ourbot: max-image-preview:none, nofollow", Mark.NOFOLLOW),
        ("max-snippet:-1 noindex", Mark.NOINDEX),
        ("unavailable_after: Friday, 25-Jun-2010 15:00:00 GMT, nofollow", Mark.NOFOLLOW),
    ],
)
def test_x_robots_tag(value, marks):
    assert read_directives({"x-robots-tag": value}, [], "ourbot").marks == marks


def test_metas_for_all_and_for_us_add_to_the_header():
    metas = [("robots", "index,\n nofollow"), ("ourbot", "noindex"), ("otherbot", "noai"), ("keywords", "noai")]
    assert read_directives({"x-robots-tag": "noarchive"}, metas, "ourbot") == (BOTH | Mark.WITHHELD, [])


def test_a_responses_signals_are_kept_as_typed():
    found = read_directives({"content-usage": "train-ai=n"}, [("tdm-reservation", " 1"), ("robots", "noai")], "ourbot")
    assert found.signals == ["content-usage: train-ai=n", "tdm-reservation: 1", "robots: noai"]


def test_the_signals_of_robots_txt_go_by_the_longest_path():
    text = "User-agent: *\nAllow: /\nUser-agent: *\nContent-Signal: ai-train=no\n"
    rules = RobotsTxt(text + "Content-Usage: train-ai=n\nContent-Usage: /open/ train-ai=y").for_agent("ourbot")
    assert [line.value for line in rules.signals("/a")] == ["ai-train=no", "train-ai=n"]
    assert [line.value for line in rules.signals("/open/a")] == ["ai-train=no", "/open/ train-ai=y"]


def test_a_file_full_of_signals_does_not_swell_every_capture():
    lines = [f"Content-Signal: search=no, {number}{'x' * 5000}" for number in range(90)]
    found = RobotsTxt("\n".join(["User-agent: *", *lines])).for_agent("ourbot").signals("/")
    assert 0 < sum(len(line.text) for line in found) < 20_000


@pytest.mark.parametrize(
    ("signal", "refused"),
    [
        ("Content-Signal: search=yes, ai-input=no, ai-train=no", ["ai-input", "ai-train"]),
        ("Content-Signal: Search = No", ["search"]),
        ("Content-Usage: /search=no/ train-ai=n", ["ai-train"]),
        ("content-usage: bots=n, search=y", ["ai-input", "ai-train"]),
        ("tdm-reservation: 1", ["ai-input", "ai-train"]),
        ("tdm-reservation: 0", []),
        ("robots: noai", ["ai-input", "ai-train"]),
    ],
)
def test_which_purposes_a_signal_refuses(signal, refused):
    assert [purpose for purpose in ["search", "ai-input", "ai-train"] if refuses(signal, purpose)] == refused
