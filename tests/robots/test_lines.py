"""Beyond the RFC: robots.txt as people type it."""

import pytest

from crawler.robots import RobotsTxt


def for_us(text):
    return RobotsTxt.parse(text.encode() if isinstance(text, str) else text).for_agent("ourbot")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_read(encoding):
    assert not for_us("User-agent: *\nDisallow: /é".encode(encoding)).allows("/%C3%A9")


def test_a_stray_byte_matches_its_escape():
    assert not for_us(b"User-agent: *\nDisallow: /caf\xe9").allows("/caf%E9")


@pytest.mark.parametrize(
    "line",
    [
        *("Useragent: ourbot", "User agent: ourbot", "User_Agent ourbot", "User-agent: ourbot/1.0"),
        *("User-agent: ourbot*", 'User-agent: "ourbot"', "User-agent: ourbot(+https://example.org)", "User-agent *"),
    ],
)
def test_spellings_of_user_agent(line):
    assert not for_us(f"{line}\nDisallow: /").allows("/")


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{word}: /a"
            for word in ["diallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw", "Dis-allow"]
        ),
        *("Disallow /a", "Disallow/a", "Disallow：/a", "Disallow:\u00a0/a\u00a0", "Disallow: *", "Disallow: *a"),
    ],
)
def test_spellings_of_disallow(line):
    assert not for_us(f"User-agent: *\n{line}").allows("/a")


def test_a_comma_list_is_one_path():
    rules = for_us("User-agent: *\nDisallow: /a/,/b/")
    assert [rules.allows(path) for path in ["/a/", "/b/", "/a/,/b/"]] == [True, True, False]


@pytest.mark.parametrize(
    "text", ["User-agent: /\nDisallow: /", "User-agent: *\nDisallow: ourbot", "User-agent:\nDisallow: /"]
)
def test_swapped_or_missing_values_match_nothing(text):
    assert for_us(text).allows("/ourbot")


def test_a_lone_percent_sign_matches_any_escape():
    rules = for_us("User-agent: *\nDisallow: /*%")
    assert [rules.allows(path) for path in ["/a%20b", "/ab"]] == [False, True]


def test_the_deciding_line_is_named():
    line = for_us("User-agent: *\r\n\r\nDisallow: /\r\nAllow: /a  # open").verdict("/a").line
    assert (line.number, line.text) == (4, "Allow: /a")


def test_a_pacing_line_belongs_to_the_agents_above_it():
    robots = RobotsTxt("User-agent: a\nCrawl-delay: 5\nUser-agent: b\nDisallow: /\nUser-agent: c\nAllow: /")
    answers = [(rules.allows("/"), rules.crawl_delay) for rules in map(robots.for_agent, "abc")]
    assert answers == [(False, 5), (False, None), (True, None)]
