"""The Robots Exclusion Protocol, section by section."""

import base64
import json

import pytest

from crawler.robots import RobotsTxt
from crawler.robots.lines import SIZE_LIMIT


def allows(text, path, agent="ourbot"):
    return RobotsTxt.parse(text.encode() if isinstance(text, str) else text).for_agent(agent).allows(path)


def rules(*lines):
    return "\n".join(["User-agent: *", *lines])


def test_googles_cases(shared):
    cases = [json.loads(line) for line in (shared / "robots/google-cases.jsonl").read_text().splitlines()]
    wrong = [c["id"] for c in cases if allows(base64.b64decode(c["robots_b64"]), c["url"], c["agent"]) != c["allowed"]]
    assert (len(cases), wrong) == (485, [])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_2_2_any_line_end_and_comments(end):
    text = end.join(["# hello", " user-AGENT : * # all", "", "DISALLOW:\t/a#b"])
    assert (allows(text, "/a"), allows(text, "/b")) == (False, True)


@pytest.mark.parametrize("agent", ["ourbot", "OURBOT", "OurBot/2.1 (+https://example.org)", "ourbot crawler"])
def test_2_2_1_groups_that_name_the_token_merge_and_the_star_is_left_out(agent):
    text = (
        "User-agent: OurBot\nDisallow: /a\nUser-agent: *\nDisallow: /b\nUser-agent: x\nUser-agent: ourbot\nDisallow: /c"
    )
    assert [allows(text, path, agent) for path in ["/a", "/b", "/c"]] == [False, True, False]


@pytest.mark.parametrize("other", ["our", "ourbot-news", "ourbot2", "myourbot"])
def test_2_2_1_a_similar_token_is_another_crawler(other):
    assert allows(f"User-agent: {other}\nDisallow: /", "/")


def test_2_2_1_a_group_with_no_rules_still_displaces_the_star():
    assert allows(rules("Disallow: /", "User-agent: ourbot"), "/")


def test_2_2_2_the_longest_match_wins_in_any_order():
    lines = ["Disallow: /a", "Allow: /a/b", "Disallow: /a/b/*c"]
    for text in [rules(*lines), rules(*reversed(lines))]:
        assert [allows(text, path) for path in ["/", "/A", "/a", "/a/b", "/a/b/c"]] == [True, True, False, True, False]


@pytest.mark.parametrize(("allow", "disallow"), [("/ab", "/ab"), ("/a*", "/ab"), ("/ab", "/*b"), ("/*b", "/*b")])
def test_2_2_2_allow_wins_a_tie(allow, disallow):
    assert allows(rules(f"Disallow: {disallow}", f"Allow: {allow}", f"Disallow: {disallow}"), "/ab")


def test_2_2_2_an_empty_rule_and_a_rule_before_any_agent_match_nothing():
    assert allows("Disallow: /\n" + rules("Disallow:"), "/")


def test_2_2_2_robots_txt_itself_is_allowed():
    assert allows(rules("Disallow: /"), "https://example.org/robots.txt")


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        *[("/ツ", "/%E3%83%84"), ("/%e3%83%84", "/%E3%83%84"), ("/%E3%83%84", "/ツ"), ("/%62%61%7A", "/baz")],
        *[("/~ann", "/%7eann"), ("/a b", "/a%20b"), ("/a|b", "/a%7Cb"), ("/?a[]=", "/?a%5B%5D=1")],
    ],
)
def test_2_2_2_rules_are_escaped_as_urls_are(rule, path):
    assert not allows(rules(f"Disallow: {rule}"), path)


def test_2_2_2_an_escaped_slash_is_no_slash():
    assert allows(rules("Disallow: /a/b"), "/a%2Fb")


@pytest.mark.parametrize(
    ("rule", "matched", "missed"),
    [
        ("/*.pdf$", "/a.pdf.pdf", "/a.pdf?x"),
        ("/$", "https://example.org", "/a"),
        ("/a**b*c", "/abc", "/acb"),
        ("/ab*b$", "/abb", "/ab"),
        ("/*?", "/a?", "/a"),
        ("/a%2A", "/a*", "/ab"),
        ("/a%24", "/a$b", "/a"),
        ("/a$b", "/a$b", "/a"),
    ],
)
def test_2_2_3_special_characters(rule, matched, missed):
    assert [allows(rules(f"Disallow: {rule}"), path) for path in [matched, missed]] == [False, True]


def test_2_2_4_other_records_do_not_end_a_group():
    text = "User-agent: ourbot\nSitemap: /s.xml\nHost: example.org\nUser-agent: b\nDisallow: /\nSitemap: /s.xml"
    assert not allows(text, "/")
    assert RobotsTxt(text).sitemaps == ("/s.xml",)


def test_2_3_1_5_lines_that_do_not_parse_leave_the_others_in_force():
    assert not allows(b"<html>\n\xff\x00\nUser-agent: *\n???\nDisallow: /a", "/a")


@pytest.mark.parametrize(("missing", "verdict"), [(0, False), (1, True)])
def test_2_5_500_kib_are_read_and_half_a_rule_is_not(missing, verdict):
    start, last = "User-agent: *\n#", "\nDisallow: /ab"
    text = start + "x" * (SIZE_LIMIT - len(start) - len(last) + missing) + last + "\nDisallow: /"
    assert (allows(text, "/ab"), allows(text, "/c")) == (verdict, True)
