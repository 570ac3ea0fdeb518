"""Errors whose message is fit to show to a person: the thing, the cause and the next step."""


class CrawlerError(Exception):
    """Something went wrong that the user can mend."""


class UsageError(CrawlerError):
    """A setting, a seed list or another input is wrong."""


class JobError(CrawlerError):
    """The job cannot be read or written."""


class DamagedRecordError(JobError):
    """One record of a WARC file cannot be read. The others may be whole."""


class FetchError(CrawlerError):
    """A URL could not be fetched."""


class DisallowedError(FetchError):
    """The site's robots.txt, or the rule on private addresses, forbids a URL."""


class StoreLostError(JobError):
    """The database has gone away, or has given this worker up for dead. Trying again may succeed."""
