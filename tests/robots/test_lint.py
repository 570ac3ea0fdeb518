"""Each mistake is found on its line, with a mend."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.robots.lines import SIZE_LIMIT, Field
from crawler.robots.lint import lint

ANY = "User-agent: *\n"


@pytest.mark.parametrize(
    ("text", "line", "kind", "mend"),
    [
        ("Useragent: *", 1, "misspelt", '"User-agent: *"'),
        (f"{ANY}diallow: /a", 2, "misspelt", '"Disallow: /a"'),
        (f"{ANY}Dsiallow: /a", 2, "misspelt", '"Disallow: /a"'),
        (f"{ANY}Disallow /a", 2, "misspelt", '"Disallow: /a"'),
        (f"{ANY}Keep out please", 2, "unknown", "#"),
        (f"{ANY}Disallow: /a/,/b/", 2, "list", '"Disallow: /a/" and "Disallow: /b/"'),
        (f"{ANY}Disallow: /a/ /b/", 2, "list", '"Disallow: /a/" and "Disallow: /b/"'),
        ("User-agent: abot, bbot", 1, "list", '"User-agent: abot" and "User-agent: bbot"'),
        (f"{ANY}Disallow: Googlebot", 2, "robot-name", '"User-agent: googlebot"'),
        (f"{ANY}Disallow: private/", 2, "path", '"Disallow: /private/"'),
        (f"{ANY}Disallow: https://example.org/a", 2, "path", '"Disallow: /a"'),
        ("User-agent: /", 1, "swapped", '"User-agent: *"'),
        (f"{ANY}Disallow: *", 2, "swapped", '"Disallow: /"'),
        (f"# hello\r\rDisallow: /a\r{ANY}", 3, "no-agent", '"User-agent: *"'),
        (f"{ANY}Crawl-delay: soon", 2, "unreadable", "Crawl-delay: 10"),
        (f"{ANY}Request-rate: 5", 2, "unreadable", "Request-rate: 1/5"),
        (f"{ANY}Request-rate: 1/5 2500-2600", 2, "unreadable", "2100-0529"),
        (f"{ANY}Visit-time: 0600-0845, at night", 2, "unreadable", "0600-0845"),
        (f"{ANY}Visit-time: 0600-0845 local", 2, "unreadable", "0600-0845"),
        (f"{ANY}Visit-time: 1am-5am PT", 2, "ambiguous", "0600-0845"),
        (f"{ANY}Request-rate: 1/5 9 am - 5 pm CST", 2, "ambiguous", "2100-0529"),
        ("User-agent: a\nCrawl-delay: 5\n\nUser-agent: b\nDisallow: /", 2, "joined-groups", '"Disallow:"'),
        ("Sitemap: /map.xml", 1, "sitemap", "https://HOST/map.xml"),
        ("\n<!DOCTYPE html>\n<title>Home</title>\n<p>Hello", 2, "html", "plain text"),
        (ANY + "Disallow: /012345678\n" * 30_000, 2 + (SIZE_LIMIT - len(ANY)) // 21, "too-large", "Shorten"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_found_on_its_line(text, line, kind, mend):
    [finding] = lint(text.encode())
    assert (finding.line, finding.kind) == (line, kind)
    assert mend in finding.mend


def test_an_ambiguous_time_is_told_as_it_was_taken():
    assert "only 09:00-12:00 UTC" in lint(f"{ANY}Visit-time: 1am-5am PT".encode())[0].problem


def test_a_sound_file_has_no_findings():
    text = """\ufeff# <html> is not here
        Sitemap: https://example.org/map.xml
        user-agent: OurBot/1.0
        User-agent: Mozilla/5.0 (KHTML, like Gecko)
        Crawl-delay: 0,5
        Request-rate: 18/1m 2100-0529
        Visit-time: 06:00-08:45, 2200-0100
        Visit-time: 10pm-6am EST
        Request-rate: 1/5 9am-5pm UTC+2
        DISALLOW : /maps/@1,2
        Disallow: *.pdf$
        Allow: /my files/
        Content-Signal: search=yes, ai-train=no

        User-agent: *
        Disallow:
        Host: example.org
    """
    assert lint(text.encode()) == []


@given(st.lists(st.tuples(st.sampled_from([*Field, "x"]), st.text(" ,/*:-#1a\x00é", max_size=12))))
def test_any_file_gives_findings_on_its_own_lines(fields):
    findings = lint("\n".join(f"{name}:{value}" for name, value in fields).encode())
    assert all(1 <= finding.line <= len(fields) and finding.mend for finding in findings)
