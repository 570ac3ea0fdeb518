"""Inputs of other shapes than the usual, through every command and the Python API."""

import sys
import time
from pathlib import Path

from benchmarks.measure import CRAWLER, measure, median, report
from benchmarks.peers import FAST, WGET, race
from benchmarks.webs import GIT_MANUAL, serving, static
from crawler import RobotsTxt


def _build_shapes(folder: Path) -> dict[str, Path]:
    files = {
        "huge-page": {"index.html": '<p>Some words and <a href="index.html#x">a link</a>.\n' * 400_000},
        "tiny-files": {"index.html": "".join(f"<a href={n}.html>.</a>" for n in range(20_000))}
        | {f"{n}.html": f"<p>{n}" for n in range(20_000)},
        "long-chain": {f"{n or 'index'}.html": f"<a href={n + 1}.html>next</a>" for n in range(3000)},
        "one-page": {"index.html": "<p>Hello"},
    }
    for name, pages in files.items():
        (folder / name).mkdir()
        for path, text in pages.items():
            (folder / name / path).write_text(text)
    return {f"{name}.test": folder / name for name in files} | {"git-manual.test": GIT_MANUAL}


def shapes(folder: Path) -> None:
    """one page, one huge page, many tiny files, a long chain and another manual"""
    roots = _build_shapes(folder)
    with serving(folder, list(roots), static(roots)) as server:
        for name in roots:
            url = f"http://{name}/index.html"
            race(f"{name[:-5]}: wget WARC", server, *WGET, "--delete-after", "--warc-file=a", url, stop_after=20)
            race(f"{name[:-5]}: archive", server, CRAWLER, "archive", url, *FAST, rounds=3)
            race(f"{name[:-5]}: wget -k", server, *WGET, "-k", "-E", url, stop_after=20)
            race(f"{name[:-5]}: mirror", server, CRAWLER, "mirror", url, *FAST, rounds=3)
            script = f"""import asyncio, crawler
async def main():
    async for page in crawler.Crawl("{url}", out="job", delay=0, per_host=8):
        page.body
asyncio.run(main())"""
            race(f"{name[:-5]}: async for", server, sys.executable, "-c", script, rounds=3)
        for view in ("jsonl", "csv", "markdown", "wacz", "report"):
            report(f"git-manual: export {view}", measure(CRAWLER, "export", folder / "out/job", "--format", view))


def small(folder: Path) -> None:
    """start-up, a crawl that only waits, and a very long robots.txt"""
    report("crawler --help", median([measure(CRAWLER, "--help") for _ in range(5)]))
    (folder / "robots.txt").write_text("User-agent: *\nCrawl-delay: 600\n")
    with serving(folder, ["slow.test"], static({"slow.test": folder})) as server:
        costs = [
            measure(CRAWLER, "crawl", "--seeds", server.seeds, "--out", folder / f"{seconds}", "--max-time", seconds)
            for seconds in (2, 42)
        ]
    report("waiting", f"{(costs[1].cpu - costs[0].cpu) / 40:.2%} of a core")
    urls = [f"https://example.org/d{number * 7}/articles/2020/some-title.html?page=2" for number in range(20_000)]
    for name, line in [("plain", "Disallow:/d{}/\n"), ("wildcard", "Disallow:/*{}x\n")]:
        rules = RobotsTxt.parse(("User-agent: *\n" + "".join(map(line.format, range(30_000)))).encode()).for_agent("a")
        began = time.perf_counter()
        allowed = sum(map(rules.allows, urls))
        report(
            f"30,000 {name} rules",
            f"{(time.perf_counter() - began) / len(urls) * 1e6:.1f} µs a URL",
            f"{allowed:,} allowed",
        )
