"""From arguments and files to what a crawl is asked to do."""

import pytest

from crawler.errors import UsageError
from crawler.inputs.plan import MOST_PROBLEMS_SHOWN, make_plan
from tests.support.web import page


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(*urls, seeds=None, config=None, say=pytest.fail, **settings):
    return make_plan(urls, seeds, None, config, settings, say)


def test_the_job_is_named_for_the_seed_file_or_else_the_first_seed(tmp_path):
    for name, out in [("news.txt", "news"), ("news", "news-job")]:
        (tmp_path / name).write_text("example.org")
        assert str(plan(seeds=name).out) == out
    assert str(plan("https://ann:secret@example.org/docs/a.html").out) == "example.org-docs"


def test_flags_beat_the_config_file(tmp_path):
    (tmp_path / "c.toml").write_text('urls = ["example.com"]\ndelay = 5\nscope = "host"')
    made = plan("example.org", config="c.toml", delay="2")
    assert made.values == {"delay": 2, "scope": "host"}
    assert [seed.url for seed in made.seeds] == ["https://example.org/"]


def test_the_first_bad_rows_are_reported_and_the_others_counted(tmp_path):
    (tmp_path / "s.txt").write_text("example.org\n" + "htp://\x1b[2J\n" * (MOST_PROBLEMS_SHOWN + 5))
    said = []
    assert len(list(plan(seeds="s.txt", say=said.append).seeds)) == MOST_PROBLEMS_SHOWN + 6
    assert said[0] == r's.txt, line 2: "htp://\x1b[2J" is not an http or https URL.'
    assert said[MOST_PROBLEMS_SHOWN].startswith("5 more rows")


@pytest.mark.parametrize(
    ("urls", "seeds", "cause"),
    [
        ([], None, "Give a URL"),
        ([], "s.txt", "no URL in s.txt"),
        ([], "lost.txt", "Cannot read lost.txt"),
        ([], "https://example.org/", "without --seeds"),
        (["s.txt"], None, "pass --seeds s.txt"),
        (["é" * 5000], None, "longer than"),
    ],
)
def test_input_with_no_seed_is_refused(tmp_path, urls, seeds, cause):
    (tmp_path / "s.txt").write_text("# nothing yet\n")
    with pytest.raises(UsageError, match=cause):
        plan(*urls, seeds=seeds)


async def test_a_spreadsheet_with_duplicates_and_a_bad_row_crawls_each_page_once(web, tmp_path):
    site = web.site({"*": page()})
    rows = ["Our sites;", "name;url", f"A;{site.url('/a')}", "B;none", f"C;{site.url('/c')}", f"A; {site.url('/a#x')}"]
    (tmp_path / "s.csv").write_bytes("\r\n".join(rows).encode("utf-16"))
    await web.crawl(seeds=tmp_path / "s.csv")
    assert sorted(site.paths) == ["/a", "/c"]
