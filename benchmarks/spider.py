"""Scrapy as its manual advises for broad, resumable crawls: python spider.py SEEDS DELAY PER_HOST."""

import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Spider

SEEDS = Path(sys.argv[1]).read_text().split()


class KeepBodies(Spider):
    name = "bodies"
    start_urls = SEEDS
    links = LinkExtractor(deny_extensions=())
    hosts = frozenset(urlsplit(seed).netloc for seed in SEEDS)
    output = Path("bodies").open("ab")  # noqa: SIM115

    def parse(self, response: Any) -> Any:
        self.output.write(response.body)
        if b"html" in response.headers.get("Content-Type", b""):
            found = self.links.extract_links(response)
            yield from response.follow_all([link for link in found if urlsplit(link.url).netloc in self.hosts])


process = CrawlerProcess(
    {
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "CONCURRENT_REQUESTS": 100,
        "CONCURRENT_REQUESTS_PER_DOMAIN": int(sys.argv[3]),
        "COOKIES_ENABLED": False,
        "DOWNLOAD_DELAY": float(sys.argv[2]),
        "DOWNLOAD_DELAY_JITTER": 0,
        "JOBDIR": "state",
        "LOG_LEVEL": "ERROR",
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "REACTOR_THREADPOOL_MAXSIZE": 20,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(KeepBodies)
process.start()
