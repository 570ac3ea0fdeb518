"""A child that fails is heard of, and the work goes on."""

import asyncio
import logging
import os

import pytest

from crawler.pool import Pool


def doubled(order):
    """The work, which each child imports from here."""
    if order == "raise":
        raise ValueError("no \x1b[2J good")
    if order == "die":
        os._exit(7)
    return order * 2


@pytest.fixture
async def pool():
    pool = Pool(doubled, str, str)
    yield pool
    await pool.close()


@pytest.fixture
def warnings(caplog):
    def logged():
        ours = [record for record in caplog.records if record.name.partition(".")[0] == "crawler"]
        return [record.getMessage() for record in ours if record.levelno == logging.WARNING]

    return logged


async def test_an_exception_costs_one_order_and_is_a_warning(pool, warnings):
    child = await pool.add_child()
    assert await child.ask(["a", "raise", "b"]) == ["aa", None, "bb"]
    assert await child.ask(["c"]) == ["cc"]
    async with asyncio.timeout(30):  # the child's standard error is a pipe of its own
        while not warnings():
            await asyncio.sleep(0.01)
    assert warnings() == [r"A child process says: ValueError: no \x1b[2J good"]


async def test_a_death_is_a_warning_and_leaves_nobody_waiting_and_other_children_at_work(pool, warnings):
    doomed, other = await pool.add_child(), await pool.add_child()
    assert await asyncio.gather(doomed.ask(["die"]), other.ask(["a"])) == [[None], ["aa"]]
    assert warnings() == ["A child process ended with status 7."]
    assert await doomed.ask(["b"]) == [None]
    assert await (await pool.add_child()).ask(["b"]) == ["bb"]


async def test_closing_ends_the_children_without_a_warning(pool, warnings):
    child = await pool.add_child()
    await pool.close()
    assert (child.exited.done(), warnings()) == (True, [])
