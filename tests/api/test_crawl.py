"""The library, as a program uses it."""

import asyncio
import subprocess
import sys
import textwrap

import pytest

from crawler import Crawl, Job, UsageError
from crawler.model import Ending, State
from crawler.run.feed import AHEAD
from tests.support.web import Reply, fan, page, redirect


def run_script(tmp_path, code, *arguments):
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(code))
    command = [sys.executable, "-W", "error", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


async def test_a_plain_call_works_under_a_running_loop(web):
    summary = web.prepare(web.site(fan(2))).run()
    assert (summary.exit_status, summary.progress.captured) == (0, 3)


async def test_a_finished_job_gives_its_pages(web):
    site = web.site(
        {"/": page("/old", "/lost", title="Front", body="<p>Hello"), "/old": redirect("/new"), "/new": page()}
    )
    await web.crawl(site)
    front, new = Job(web.job).pages()
    assert (front.url, front.status, front.title, new.url) == (site.url(), 200, "Front", site.url("/new"))
    assert front.body.endswith(b"Hello") and "Hello" in front.text
    assert front.headers["content-type"].startswith("text/html")


async def test_pages_arrive_as_they_are_stored_also_when_unchanged(web):
    def route(hit):
        return Reply(status=304) if "if-none-match" in hit.headers else page("/a", "/b", headers={"ETag": "1"})

    site = web.site({"*": route, "/b": page(head='<meta name="robots" content="noarchive">')})
    for _ in range(2):
        crawl = web.prepare(site)
        assert [(each.url, each.status, each.title) async for each in crawl] == [
            (site.url(), 200, "t"),
            (site.url("/a"), 200, "t"),
        ]
        assert crawl.summary.ending is Ending.DONE


async def test_a_slow_reader_holds_the_crawl_back_and_misses_nothing(web):
    site, seen = web.site(fan(300)), []
    async for each in web.prepare(site):
        seen.append(each.url)
        if len(seen) == 1:
            await asyncio.sleep(0.7)
            assert len(site.paths) <= AHEAD + 1  # and one in flight
    assert len(set(seen)) == 301


async def test_break_stops_cleanly_and_the_job_resumes_at_once(web):
    site = web.site(fan(300))
    async for _ in web.prepare(site):
        break
    assert (await web.resume()).progress.captured == len(site.paths) == 301


async def test_cancellation_stops_cleanly(web):
    site = web.site(fan(300, takes=0.02))
    crawl = web.prepare(site)
    running = asyncio.ensure_future(crawl)
    while len(site.paths) < 3:
        await asyncio.sleep(0.01)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (crawl.summary.ending, crawl.summary.progress.captured) == (Ending.STOPPED, len(site.paths))


async def test_a_callback_filters_and_ranks_links(web):
    site = web.site(fan(4))
    await web.crawl(site, choose_link=lambda url, referrer, depth: not url.endswith("1") and 9 - int(url[-1]))
    assert site.paths == ["/", "/3", "/2", "/0"]
    assert "filter" in web.row(site, "/1").reason


async def test_an_error_in_the_callback_reaches_the_caller_and_loses_nothing(web):
    site = web.site(fan(2))
    with pytest.raises(ZeroDivisionError):
        await web.crawl(site, choose_link=lambda *_: 1 / 0)
    assert (await web.resume()).progress.urls == {State.FETCHED: 3}


def test_a_wrong_setting_is_named():
    with pytest.raises(UsageError, match="Did you mean delay"):
        Crawl("http://127.0.0.1:1/", dealy=2)


def test_a_script_needs_no_main_guard_and_may_end_with_a_break(web, tmp_path):
    site = web.site(fan(400, body="<p>words" * 2000), name="127.0.0.1")
    code = """
        import asyncio, sys
        from crawler import Crawl

        print("started")
        print(Crawl(sys.argv[1], out=sys.argv[2], delay=0, per_host=8, view="mirror").run().progress.captured)

        async def main():
            async for page in Crawl.update(sys.argv[2]):
                break

        asyncio.run(main())
    """
    result = run_script(tmp_path, code, site.url(), web.job)
    assert (result.stdout, result.stderr) == ("started\n401\n", "")
    assert web.open().progress().run.ending == Ending.STOPPED


def test_importing_and_crawling_change_no_global_state(web, tmp_path):
    code = """
        import asyncio, gc, logging, resource, signal, sys, threading, warnings

        warnings.filterwarnings("ignore", ".*get_event_loop_policy")  # deprecated in Python 3.14

        def state():
            return (
                type(asyncio.get_event_loop_policy()), gc.get_threshold(), gc.get_freeze_count(),
                logging.root.handlers[:], signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM),
                resource.getrlimit(resource.RLIMIT_NOFILE), sys.excepthook, sys.getswitchinterval(),
            )

        before = state()
        from crawler import *
        Crawl(sys.argv[1], out=sys.argv[2], delay=0).run()
        print(state() == before)
    """
    assert run_script(tmp_path, code, web.site(fan(1), name="127.0.0.1").url(), web.job).stdout == "True\n"
