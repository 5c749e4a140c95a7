import asyncio

import pytest

from pytest_alicebench.agents.leash import held
from pytest_alicebench.solvers.python import as_attempt

AGENT = """import asyncio
loops, together = [], asyncio.Barrier({parties})
async def solve(case, sandbox):
    loops.append(asyncio.get_running_loop())
    await together.wait()
    return "a" + case.id[1] if loops[0] is loops[-1] else "another loop"
"""


@pytest.mark.parametrize("parties", [1, 3])
def test_attempts_share_an_event_loop_and_what_is_bound_to_it(project, parties):
    project.bench(cases=6)
    project.write("agent.py", AGENT.format(parties=parties))
    run = project.pytest("--alice-solver=python:agent:solve", f"--alice-concurrency={parties}", "-W", "error")
    assert (run.status, run.score()["solved"]) == (0, 6)


@pytest.mark.parametrize("yields", [True, False])
def test_an_attempt_that_runs_out_of_time_leaves_the_loop_to_the_next(yields):
    started = []

    async def endless():
        started.append(True)
        while True:
            if yields:
                await asyncio.sleep(1000)

    assert held(None, lambda _: as_attempt(endless(), timed=True), lambda: bool(started)) is None
    assert as_attempt(asyncio.sleep(0, "next")).text == "next"
