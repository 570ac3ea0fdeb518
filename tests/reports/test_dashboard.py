"""The live page and the report, in a real browser."""

import asyncio
import json
import shutil
import subprocess
import threading
from html import escape
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect

from crawler.reports.dashboard.server import open_dashboard
from crawler.store.folder import JobFolder
from tests.reports.large_job import make_large_job
from tests.support.web import page, text

HOSTILE = [
    "</script><script>window.hacked = 1</script>",
    '<img src="/never" onerror="window.hacked = 1">',
    "<!--<script> $data ${style} &amp; \"'",
    "long" * 200,
]


@pytest.fixture
async def tab(need):
    chromium = need(shutil.which("chromium"), "chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        tab = await browser.new_page()
        tab.complaints, tab.asked = [], []
        tab.on("console", lambda message: tab.complaints.append(message.text))
        tab.on("pageerror", lambda error: tab.complaints.append(str(error)))
        tab.on("request", lambda request: tab.asked.append(request.url))
        expect.set_options(timeout=30_000)
        yield tab
        await browser.close()


@pytest.fixture
def serve(web):
    servers = []

    def start():
        servers.append(open_dashboard(JobFolder(web.job), port=0))
        threading.Thread(target=servers[-1].serve_forever, args=[0.02]).start()
        return servers[-1].url

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
async def site(web):
    web.clock.set("2020-01-01 23:00")
    routes = {f"/{n}": page(title=escape(title)) for n, title in enumerate(HOSTILE)}
    routes["/secret"] = page(title="Kept apart", headers={"X-Robots-Tag": "noarchive"})
    routes["/"] = page(*routes, "/gone", "/no", "/café")
    site = web.site(routes, f"User-agent: *\nDisallow: /no\nDisallow: /n*{HOSTILE[1]}\nVisit-time: 1800-0559")
    site.routes["/caf%C3%A9"] = text("", headers={"Content-Usage": HOSTILE[1]})
    await web.crawl(site, title=HOSTILE[0])
    return site


def get(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.mark.parametrize("form", ["live", "report"])
async def test_the_page_shows_the_job_and_hostile_text_stays_text(web, site, serve, tab, form):
    url = serve() if form == "live" else (web.job / "report.html").as_uri()
    if form == "report":
        assert web.run("export", web.job, "--format", "report").returncode == 0
        assert str(web.job.parent) not in (web.job / "report.html").read_text()
    await tab.goto(url)

    await expect(tab.locator("h1")).to_have_text(HOSTILE[0])
    await expect(tab.locator("#legend li")).to_have_text(["7 fetched", "1 disallowed", "1 missing"])
    await expect(tab.locator("#figures dd").last).to_contain_text("kB")
    await expect(tab.locator("#errors li")).to_contain_text([site.url("/gone")])
    await expect(tab.locator("#verdict")).to_contain_text(f"Passed {len(site.hits)} requests to 1 host, 0 breaches")
    await expect(tab.locator("#plot .bars span").first).to_be_attached()
    spans = await tab.locator(".strip span").evaluate_all("all => all.map(({style}) => [style.left, style.width])")
    assert spans == [["75%", "25%"], ["0%", "25%"]]
    await expect(tab.locator("#urls li")).to_have_count(9)
    shown = await tab.locator("#urls small").all_text_contents()
    assert set(HOSTILE) <= set(shown)
    assert "Kept apart" not in await tab.content()

    await tab.select_option("#url-state", "disallowed")
    await expect(tab.locator("#urls li")).to_have_count(1)
    await tab.click("#urls button")
    await expect(tab.locator("#why")).to_contain_text('line 2: "Disallow: /no"')
    await tab.click("#close-why")
    await tab.set_viewport_size({"width": 360, "height": 700})
    await tab.select_option("#url-state", "")
    await expect(tab.locator("#urls li")).to_have_count(9)
    assert await tab.evaluate("document.documentElement.scrollWidth") == 360
    await tab.fill("#url-search", "CAFé")
    await expect(tab.locator("#urls li")).to_have_count(1)
    await tab.click("#urls button")
    await expect(tab.locator("#why")).to_contain_text(HOSTILE[1])

    assert await tab.evaluate("window.hacked") is None
    assert tab.complaints == []
    assert all(asked.startswith(url) for asked in tab.asked)


async def test_the_page_follows_a_running_crawl(web, serve, tab):
    site = web.site({"/": page("/a"), "/a": page(), "*": page()}, "")
    await web.crawl(site, max_pages=1)
    await tab.goto(serve())
    await expect(tab.locator("#state")).to_have_text("Pass 1 is not finished")
    may_answer = threading.Event()

    async def held_back(writer):
        await asyncio.to_thread(may_answer.wait, 60)
        writer.write(b"HTTP/1.1 404 X\r\nContent-Length: 0\r\n\r\n")

    site.routes["/a"].raw = held_back
    process = await asyncio.create_subprocess_exec(*web.command("resume", web.job, "--quiet"))
    try:
        await expect(tab.locator("#state")).to_have_text("Pass 1 is running")
    finally:
        may_answer.set()
    assert await process.wait() == 0
    await expect(tab.locator("#state")).to_have_text("Pass 1 is finished")
    await expect(tab.locator("#errors li")).to_contain_text([site.url("/a")])
    await tab.click("#run-audit")
    await expect(tab.locator("#verdict")).to_contain_text("3 requests")
    await tab.fill("#url-search", "http://elsewhere.test/")
    await tab.click("text=ask why")
    await expect(tab.locator("#why")).to_contain_text("It is out of scope")


async def test_a_large_job_is_searched_to_its_end_and_plotted_from_samples(web, serve, tab):
    await make_large_job(web.job, hosts=300, urls=260_000)
    url = serve()
    await tab.goto(url)
    await expect(tab.locator("#hosts-note")).to_have_text("100 of 300 hosts")
    await tab.click("#more")
    await expect(tab.locator("#urls li")).to_have_count(100)
    await tab.fill("#url-search", "page-259999.")
    await expect(tab.locator("#urls li")).to_contain_text(["page-259999.html"])
    await tab.fill("#host-search", "site299")
    await expect(tab.locator("#hosts tr")).to_have_count(1)
    rates = json.loads(get(url, "/api/throughput")[1])["rates"]
    assert rates[:-1] == pytest.approx([130_000 / 3600] * (len(rates) - 1), rel=0.05)


async def test_only_its_own_names_and_its_own_page_are_answered(site, serve):
    url = serve()
    assert urlsplit(url).hostname == "127.0.0.1"
    for host in ["localhost:9000", "[::1]:9000", "127.0.0.1"]:
        assert get(url, "/api/overview", Host=host)[0] == 200
    for host in ["site.test", "localhost.site.test", "127.0.0.1.site.test", "a@localhost", "192.0.2.1", ""]:
        assert (get(url, "/", Host=host)[0], get(url, "/api/overview", Host=host)[0]) == (403, 403)
    assert get(url, "/api/overview", **{"Sec-Fetch-Site": "cross-site"})[0] == 403
    assert get(url, "/", method="POST")[0] == 501
    assert [get(url, path)[0] for path in ["/../crawl.db", "/job.toml"]] == [404, 404]
    for query in ["urls?states=x'--", "urls?after=x", "why?url=", "why?url=%ff%00"]:
        assert get(url, f"/api/{query}")[0] == 400
    assert json.loads(get(url, "/api/urls?text=%25'--")[1])["urls"] == []


async def test_the_command_says_where_it_serves(web, site):
    with subprocess.Popen(web.command("serve", web.job, "--port", 0, "--json"), stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert get(url, "/")[0] == 200
            taken = web.run("serve", web.job, "--port", urlsplit(url).port)
        finally:
            process.terminate()
    assert (taken.returncode, "Choose another --port" in taken.stderr) == (2, True)
