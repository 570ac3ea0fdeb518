"""Harm one record of a job's WARC files, as a failing disk would."""

from crawler.warc.scan import scan


def find_record(web, kind, url=None):
    """The first of that kind, and its file."""
    return next(
        (path, record)
        for path in sorted((web.job / "warc").iterdir())
        for record in scan(path)
        if record.fields["warc-type"] == kind and url in (None, record.fields.get("warc-target-uri"))
    )


def flip(data, record, at=0.5):
    data[record.offset + int(at * (record.length - 1))] ^= 0xFF


def wipe(data, record):
    data[record.offset : record.offset + record.length] = bytes(record.length)


def cut(data, record):
    del data[record.offset + record.length // 2 :]


def damage(web, kind, url=None, harm=flip):
    """Returns a function that undoes it."""
    path, record = find_record(web, kind, url)
    whole = path.read_bytes()
    harm(data := bytearray(whole), record)
    path.write_bytes(data)
    return lambda: path.write_bytes(whole)
