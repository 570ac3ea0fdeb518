"""What a run is made of, and who knows whom."""

import asyncio

from crawler.clock import Clock
from crawler.gate.gate import Gate
from crawler.run.admission import Admission, LinkChooser
from crawler.run.claims import Claims
from crawler.run.digester import Digester
from crawler.run.feed import PageFeed
from crawler.run.frontier import Frontier
from crawler.run.opening import OpenJob
from crawler.run.pipeline import Pipeline
from crawler.run.recorder import Recorder


class Parts:
    """Each refers only to those made before it, and none calls back."""

    def __init__(self, job: OpenJob, clock: Clock, choose_link: LinkChooser | None, feed: PageFeed | None) -> None:
        self.job, self.clock, self.feed = job, clock, feed
        self.admission = admission = Admission(job.settings, logged_in=job.logged_in, choose=choose_link)
        self.wake_up = asyncio.Event()  # set by any of them when the run's loop may have more to do
        self.gate = Gate(
            *(job.settings, clock, job.credentials, self.wake_up),
            cookie_folder=job.folder.cookies,
            spool=job.spool,
            may_send=job.store.cluster.holds_lease,
        )
        self.recorder = Recorder(job, clock)
        self.pipeline = Pipeline(job, self.gate.hosts, admission, self.recorder, Digester(job, self.wake_up))
        self.frontier = Frontier(job, self.gate.hosts, admission)
        self.claims = Claims(job, self.gate, self.frontier, admission, clock.now())
