"""The environment's proxies hold as they do for curl."""

import pytest

from crawler import UsageError
from tests.support.web import fan


@pytest.fixture
def proxy(web):
    return web.site(fan(0), name="127.0.0.1")


@pytest.mark.parametrize("variable", ["all_proxy", "ALL_PROXY"])
async def test_all_proxy_carries_the_requests(web, proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, proxy.url(""))
    await web.crawl(site := web.site(fan(0)))
    assert (proxy.paths, site.hits) == ([site.url("/robots.txt"), site.url()], [])


@pytest.mark.parametrize("variable", ["ALL_PROXY", "http_proxy", "https_proxy"])
@pytest.mark.parametrize("address", ["socks5://me:s3cr3t@127.0.0.1:{}", "socks5h://127.0.0.1:{}", "http://[:{}"])
async def test_a_proxy_that_we_cannot_use_is_refused_before_any_request(web, proxy, monkeypatch, variable, address):
    monkeypatch.setenv(variable, address.format(proxy.port))
    with pytest.raises(UsageError, match=f"{variable}.* not the URL of an HTTP proxy") as refusal:
        await web.crawl(site := web.site(fan(0)))
    assert (site.connections, proxy.connections) == (0, 0)
    assert "s3cr3t" not in str(refusal.value) and not web.job.exists()


@pytest.mark.parametrize("instead", ["--proxy", "http_proxy https_proxy", "no_proxy"])
async def test_a_socks_proxy_that_would_carry_nothing_does_not_matter(web, proxy, monkeypatch, instead):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.port}")
    for variable in instead.split() if instead != "--proxy" else ():
        monkeypatch.setenv(variable, "*" if variable == "no_proxy" else proxy.url(""))
    summary = await web.crawl(web.site(fan(0)), proxy=proxy.url("") if instead == "--proxy" else None)
    assert (summary.exit_status, bool(proxy.hits)) == (0, instead != "no_proxy")


@pytest.mark.parametrize(
    ("name", "no_proxy", "is_direct"),
    [
        ("127.0.0.1", "example.org, 127.0.0.0/8", True),
        ("127.0.0.1", "::1/128,127.0.0.9/24", True),
        ("127.0.0.1", "127.0.1.0/24,::/0,127.0.0.0/99", False),
        ("[::ffff:7f00:1]", "::ffff:0:0/96", True),
        ("a.site.test", ".site.test", True),
        ("a.site.test", "a.site.test:{}", True),
        ("a.site.test", "a.site.test:1,ite.test,127.0.0.0/8", False),
    ],
)
async def test_no_proxy_takes_names_ports_and_ranges(web, proxy, monkeypatch, name, no_proxy, is_direct):
    site = web.site(fan(0), name=name)
    monkeypatch.setenv("http_proxy", proxy.url(""))
    monkeypatch.setenv("no_proxy", no_proxy.format(site.port))
    await web.crawl(site)
    assert bool(proxy.hits) is not is_direct


async def test_with_no_proxy_a_socks_proxy_is_refused_only_when_a_url_needs_it(web, proxy, monkeypatch):
    near, far = web.site(fan(0)), web.site(fan(0))
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.port}")
    monkeypatch.setenv("no_proxy", near.name)
    assert (await web.crawl(near)).exit_status == 0
    with pytest.raises(UsageError, match="not the URL of an HTTP proxy"):
        await web.crawl(far, out=web.job.with_name("other"))
    assert (near.paths, far.connections, proxy.connections) == (["/"], 0, 0)
