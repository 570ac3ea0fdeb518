"""Prometheus metrics, read from the job at each scrape. It needs the extra `metrics`."""

import re
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawler.api.crawl import Crawl
from crawler.errors import CrawlerError, UsageError
from crawler.model import State


class JobCollector(Collector):
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl

    def collect(self) -> Iterator[Metric]:
        try:
            progress = self._crawl.job.progress()
        except CrawlerError:  # it is not there yet, or its database is away
            yield GaugeMetricFamily("crawler_up", "Whether the job can be read.", 0)
            return
        yield GaugeMetricFamily("crawler_up", "Whether the job can be read.", 1)
        urls = GaugeMetricFamily("crawler_urls", "URLs in the current pass, by state.", labels=["state"])
        for state in State:
            urls.add_metric([state], progress.urls.get(state, 0))
        yield urls
        yield GaugeMetricFamily("crawler_pass", "The number of the current pass.", progress.pass_number)
        yield GaugeMetricFamily("crawler_hosts_with_queue", "Hosts with queued URLs.", progress.hosts_with_queue)
        yield GaugeMetricFamily("crawler_time_left_seconds", "The least time that the queue takes.", progress.time_left)
        yield CounterMetricFamily("crawler_responses", "Responses in this run.", progress.run.responses)
        yield CounterMetricFamily("crawler_pages", "Pages in this run.", progress.run.pages)
        yield CounterMetricFamily("crawler_downloaded_bytes", "Bytes of bodies in this run.", progress.run.bytes)


def serve_metrics(crawl: Crawl, where: str) -> None:
    match = re.fullmatch(r"(?:\[?(.+?)\]?:)?(\d{1,5})", where)
    if not match or int(match[2]) > 65_535:
        raise UsageError(f"--metrics-port cannot be {where!r}: expected a port, such as 9100 or 0.0.0.0:9100.")
    registry = CollectorRegistry()
    registry.register(JobCollector(crawl))
    try:
        start_http_server(int(match[2]), match[1] or "127.0.0.1", registry)
    except OSError as error:
        raise UsageError(f"Cannot listen on --metrics-port {where}: {error.strerror}.") from None
