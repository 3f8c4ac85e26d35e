"""Turns in real children, with work that sleeps or spins for as long as the test says."""

import asyncio
import os

import pytest

from models.errors import OddsmithError
from service.settings import Settings
from service.work import placement, slots
from service.work.pool import Pool
from service.work.scratch import Scratch
from tests.service.work import chores


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs `scenario(start, pool, settings)`, where `start(operation, *arguments)` gives a task."""
    monkeypatch.setattr(placement, "THREADS", 2)
    for module in (placement, slots):
        monkeypatch.setattr(module, "SPARE_CPU_SECONDS", 0.2)

    async def main(scenario, settings):
        pool = Pool(settings, None)
        place = placement.Placement(settings, None, pool, None)

        def start(operation, *arguments):
            return asyncio.create_task(place.in_child(operation, arguments, Scratch(tmp_path)))

        try:
            await asyncio.wait_for(scenario(start, pool, settings), 90)
        finally:
            await pool.close()

    return lambda scenario, **settings: asyncio.run(main(scenario, Settings(**settings)))


def test_short_work_passes_any_amount_of_long_work_which_is_then_done_too(run, tmp_path):
    gate = tmp_path / "gate"

    async def scenario(start, pool, settings):
        long = [start(chores.wait_for, gate), start(chores.wait_for, gate)]
        long += [start(chores.spin_until, gate), start(chores.announce, 1e12)]
        assert await start(chores.announce, 1) > os.nice(0)
        assert not any(task.done() for task in long)
        gate.touch()
        await asyncio.gather(*long)

    run(scenario)


def test_waiting_and_working_have_time_limits(run, tmp_path):
    async def scenario(start, pool, settings):
        outcomes = await asyncio.gather(
            *(start(chores.wait_for, tmp_path / "never") for _ in range(4)), return_exceptions=True
        )
        assert [error.code for error in outcomes] == ["limit_exceeded"] * 3 + ["busy"]
        assert "ODDSMITH_MAX_WORK_SECONDS" in outcomes[0].detail

    run(scenario, max_work_seconds=1, max_wait_seconds=0.2)


def test_long_fits_from_small_requests_do_not_keep_the_spare_turn(run, tmp_path):
    gate = tmp_path / "gate"

    async def scenario(start, pool, settings):
        turns = slots.Slots(tmp_path, settings)

        def fit(operation, argument):
            place = turns.enter(small=True)
            return asyncio.create_task(place.run(lambda limit: pool.run_now(operation, (argument, None), {}, limit)))

        long = [fit(chores.wait_for, gate), fit(chores.spin_until, gate)]
        await fit(chores.announce, 1)
        assert not any(task.done() for task in long)
        gate.touch()
        await asyncio.gather(*long)

    run(scenario)


def test_an_instruction_that_the_processor_lacks_is_not_blamed_on_memory(run):
    async def scenario(start, pool, settings):
        with pytest.raises(OddsmithError, match=r"AVX2.*rtcompat"):
            await start(chores.meet_an_illegal_instruction)

    run(scenario)


@pytest.mark.parametrize("keeps", [False, True])
def test_a_child_is_replaced_only_if_it_cannot_give_its_memory_back(run, keeps):
    async def scenario(start, pool, settings):
        first = await start(chores.take_memory, 650, keeps)
        assert (await start(chores.take_memory, 1, False) != first) == keeps

    run(scenario)
