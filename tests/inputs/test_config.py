"""Config files as people save them, and the examples in config/."""

from pathlib import Path

import pytest

from crawler.errors import UsageError
from crawler.inputs.config import read_config
from crawler.inputs.plan import make_plan
from crawler.settings import Settings
from crawler.urls import domain_of, host_of

EXAMPLES = Path(__file__).parents[2] / "config"
CLEAN = 'delay = 2\ntitle = "Café"\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "job.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(tmp_path / "job.toml")

    return read


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ["utf-8-sig", "utf-16"]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", " \n\n"]),
        f"[crawler]\n{CLEAN}",
        '[Pace]\ndelay = "2s"\n[output]\ntitle = "Café"',
    ],
)
def test_it_reads_as_the_clean_file_does(read, content):
    assert read(content) == {"delay": 2.0, "title": "Café"}


def test_paths_count_from_the_files_folder(read, tmp_path):
    values = read("seeds = 'lists/a.txt'\nout = '~nobody-at-all'\nca-file = 'ca.pem'\nurls = 'example.org'")
    paths = {"seeds": "lists/a.txt", "out": "~nobody-at-all", "ca_file": "ca.pem"}
    assert values == {key: str(tmp_path / name) for key, name in paths.items()} | {"urls": ["example.org"]}
    assert read('seeds = "-"') == {"seeds": "-"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (r'out = "C:\Users\ann"', "line 2 .*single quotes"),
        (r'out = "C:\temp\new"', "out .*single quotes"),
        (r'exclude = ["\.pdf$"]', "line 2 .*single quotes"),
        (r'exclude = ["\bprint"]', "exclude .*single quotes"),
        ("title = “Ours”", "line 2 .*curly quotes"),
        ('title = "Ours”', "line 2 .*curly quotes"),
        ("delay\u00a0= 2", "no-break"),
        ("delay: 2", "name = value"),
        ("; a comment", "start with #"),
        ("sitemaps = True", "lower case"),
        ("delay = 0,5", "decimal point"),
        ("scope = host", "in quotes"),
        ("max_time = 2h", "in quotes"),
        ("delay =", "missing"),
        ("per_host = 2", "twice"),
        ("[pace]\nper_host = 2", "twice"),
        ("[example]\ndelay = 5", r"\[example\] is not a section"),
        ("dealy = 2", "dealy is not a setting. Did you mean delay"),
        ('url = "example.org"', "Did you mean urls"),
        ('seeds = ["example.org"]', "List URLs as urls"),
        ("out = 3", "out must be text"),
        ("include = " + "[" * 2000, "nest too deep"),
    ],
)
def test_a_mistake_gets_its_cause(read, line, cause):
    with pytest.raises(UsageError, match=f"job.toml.*{cause}"):
        read(f"per_host = 1\n{line}\n")


@pytest.mark.parametrize(
    "line",
    [
        *("header = A: SECRET", 'header = "SECRET"', 'header = {A = "SECRET"}', 'proxy = "ann:SECRET@example.org"'),
        *('urls = ["https://ann:SECRET@example.org", 3]', 'seeds = "https://ann:SECRET@example.org"'),
    ],
)
def test_a_message_shows_no_secret(read, line):
    with pytest.raises(UsageError) as error:
        read(line)
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize("name", ["crawl.toml", "mirror.toml", "archive.toml"])
def test_an_example_makes_a_polite_plan_for_example_sites(name):
    plan = make_plan([], None, None, EXAMPLES / name, {}, pytest.fail)
    assert Settings.layered(plan.values).delay >= 1
    assert all("example" in domain_of(host_of(seed.url)).split(".") for seed in plan.seeds)
