"""Views leave `--min-free` free, and nothing of theirs behind."""

import os
import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from crawler import JobError, files
from crawler.scratch import scratch_folder
from tests.support.copies import contents, dead_links, magazine
from tests.support.web import page

VIEWS = ["jsonl", "csv", "seeds", "markdown", "mirror", "wacz", "report"]
# An export that is killed when its first file is all but in place.
KILLED = """
import os, sys, crawler, crawler.files
crawler.files.Draft.publish = lambda draft: (draft.file.flush(), os._exit(9))
if sys.argv[4] == "named":
    crawler.files._NAMELESS = 0
crawler.Job(sys.argv[1]).export(sys.argv[2], sys.argv[3])
"""


def visible(folder):
    return {name: data for name, data in contents(folder).items() if ".db" not in name}


@pytest.mark.parametrize("view", VIEWS)
async def test_with_too_little_room_the_last_view_stays(web, tmp_path, view):
    await web.crawl(site := web.site({"/": page("/a", body="old"), "*": lambda hit: page(body=hit.path)}))
    web.open().export(view, to := tmp_path / "out" / view)
    before = visible(to.parent)
    site.routes["/"] = page("/a", "/b", body="new")
    await web.update()
    with pytest.raises(JobError, match="--min-free"):
        web.open().export(view, to, min_free="1000TB")
    assert visible(to.parent) == before


async def test_a_copy_that_is_up_to_date_needs_no_room(web):
    await web.crawl(magazine(web), view="mirror")
    assert web.open().export("mirror", min_free="1000TB").count == 8


@pytest.mark.parametrize("view", ["mirror", "markdown"])
async def test_a_view_stops_as_the_disk_fills(web, tmp_path, monkeypatch, view):
    site = web.site({"/": page(*range(20)), "*": lambda hit: page(body=hit.path)})
    await web.crawl(site)
    web.open().export(view, to := tmp_path / view)
    site.routes["*"] = lambda hit: page(body=f"{hit.path} " * 10_000)
    await web.update()

    def disk_usage(_):
        return SimpleNamespace(free=1_300_000 - sum(map(len, visible(to).values())))

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    with pytest.raises(JobError, match="--min-free"):
        web.open().export(view, to, min_free=1_000_000)
    assert 1_000_000 <= disk_usage(to).free < 1_100_000
    assert dead_links(to) == [] if view == "mirror" else not (to / ".drafts").exists()


@pytest.mark.parametrize("drafts", ["nameless", "named"])
@pytest.mark.parametrize("view", ["csv", "wacz", "mirror", "markdown"])
async def test_a_kill_leaves_no_draft_for_long(web, tmp_path, view, drafts):
    await web.crawl(magazine(web))
    to = tmp_path / "out" / view
    assert subprocess.run([sys.executable, "-c", KILLED, web.job, view, to, drafts]).returncode == 9
    assert bool(visible(to.parent)) == (drafts == "named" or sys.platform != "linux")
    web.open().export(view, to)
    assert not [path for path in to.parent.rglob("*") if "draft" in path.name]


def test_the_draft_of_a_living_process_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_NAMELESS", 0)
    other = "import crawler.files, pathlib, sys\nwith crawler.files.replacing(pathlib.Path(sys.argv[1])): pass"
    with files.replacing(tmp_path / "view") as file:
        subprocess.run([sys.executable, "-c", other, tmp_path / "view"], check=True)
        file.write(b"mine")
    assert contents(tmp_path) == {"view": b"mine"}


async def test_only_the_temporary_folders_of_dead_processes_are_swept(web, tmp_path, monkeypatch):
    await web.crawl(magazine(web))
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    killed = "import os, crawler.scratch\nwith crawler.scratch.scratch_folder(): os._exit(9)"
    subprocess.run([sys.executable, "-c", killed], env=os.environ | {"TMPDIR": str(temporary)})
    with scratch_folder() as mine:
        assert len(list(temporary.iterdir())) == 2
        web.open().export("wacz")
        assert [str(path) for path in temporary.iterdir()] == [mine]


def test_a_file_is_replaced_where_links_are_forbidden(tmp_path, monkeypatch):
    def forbidden(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "link", forbidden)
    with files.replacing(tmp_path / "view") as file:
        file.write(b"whole")
    assert contents(tmp_path) == {"view": b"whole"}
