"""The indexed matcher, against a brute-force model and against Protego."""

import random
import re

import pytest
from protego import Protego

from crawler.robots import RobotsTxt


def random_rules(rng, count, letters):
    def pattern():
        return (
            "/" + "".join(rng.choices(letters + "**", k=rng.randrange(count.bit_length() + 3))) + rng.choice(["", "$"])
        )

    return [(pattern(), rng.random() < 0.5) for _ in range(count)]


def text_of(rules):
    return "User-agent: *\n" + "\n".join(f"{'Allow' if allows else 'Disallow'}: {pattern}" for pattern, allows in rules)


def paths(rng, letters):
    return ["/" + "".join(rng.choices(letters, k=rng.randrange(14))) for _ in range(40)]


@pytest.mark.parametrize("count", [1, 5, 30, 400])
@pytest.mark.parametrize("letters", ["ab/", "abcdefgh/?"])
def test_it_agrees_with_trying_every_rule(count, letters):
    rng = random.Random(count)
    for _ in range(2 + 100 // count):
        rules = random_rules(rng, count, letters)
        ours = RobotsTxt(text_of(rules)).for_agent("ourbot")
        model = [(re.compile(p.replace("?", r"\?").replace("*", ".*")), len(p), allows) for p, allows in rules]
        for path in paths(rng, letters):
            best = max(((length, allows) for regex, length, allows in model if regex.match(path)), default=(0, True))
            line = ours.verdict(path).line
            assert (len(line.value) if line else 0, ours.allows(path)) == best, (rules, path)


def test_it_agrees_with_protego():
    rng = random.Random(0)
    for _ in range(200):
        # Protego counts a run of stars as one.
        text = re.sub(r"\*+", "*", text_of(random_rules(rng, 6, "abc")))
        ours, theirs = RobotsTxt(text).for_agent("ourbot"), Protego.parse(text)
        for path in paths(rng, "abc/"):
            url = f"https://example.org{path}"
            assert ours.allows(url) == theirs.can_fetch(url, "ourbot"), (text, path)


def test_among_many_wildcard_rules_one_is_found_at_any_place_in_a_long_path():
    rules = RobotsTxt(text_of([(f"/*{number}", False) for number in range(1000, 2000)])).for_agent("ourbot")
    for padding in range(200):
        assert rules.verdict(f"/{'9' * padding}1234x").line.value == "/*1234"
        assert rules.allows(f"/{'9' * padding}12x34")


def test_a_rule_that_would_make_a_regex_backtrack_is_answered():
    rules = RobotsTxt(text_of([("/" + "*a" * 200 + "*b", False)])).for_agent("ourbot")
    assert [rules.allows("/" + "a" * 4000 + end) for end in "ab"] == [True, False]
