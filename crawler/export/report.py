"""The page as one file, with its data inside."""

from crawler.errors import UsageError
from crawler.export.destination import shown_path, writing
from crawler.export.formats import ExportOptions
from crawler.model import Exported
from crawler.reports.dashboard.data import find_urls, overview_of, shown_audit, throughput_of
from crawler.reports.dashboard.page import build_page
from crawler.reports.hosts import ERRORS
from crawler.reports.why import Explainer
from crawler.store.catalog import Catalog
from crawler.units import show_count

# Limits that keep the file small enough to mail.
MOST_URLS, MOST_HOSTS, MOST_STEPS = 5000, 1000, 12
_WHOLE_JOB = 2**62


def write_report(job: Catalog, options: ExportOptions) -> Exported:
    if job.as_of is not None:
        raise UsageError("A report shows the job as it is now. Leave out --as-of.")
    to = options.to or job.folder.path / "report.html"
    with writing(job, to) as file:
        overview = overview_of(job, MOST_HOSTS)
        urls = find_urls(job, states=ERRORS, limit=MOST_URLS // 2, span=_WHOLE_JOB).urls
        chosen = {each.id for each in urls}
        others = [each for each in find_urls(job, limit=MOST_URLS, span=_WHOLE_JOB).urls if each.id not in chosen]
        urls = sorted(urls + others[: MOST_URLS - len(urls)], key=lambda each: each.id)
        explainer = Explainer(job, MOST_STEPS)
        data = {
            "overview": overview,
            "throughput": throughput_of(job),
            "urls": urls,
            "why": {each.url: explainer.explain(each.url) for each in urls},
            "audit": shown_audit(job.folder),
        }
        file.write(build_page(data))
    total = sum(overview.status.progress.urls.values())
    notes = [f"It lists {len(urls):,} of {show_count(total, 'URL')}. `crawler serve` has all."] * (total > len(urls))
    return Exported("report", shown_path(to), 1, "file", notes)
