"""What a Dask cluster costs a run, and how far a run would scale at that cost.

    python benchmarks/cluster_costs.py

Starts a scheduler and one worker on loopback, and plays an env that costs nothing. Processor time is measured
for each process, so the figures hold on a busy machine. The speed-ups are worked out, not measured.
"""

import contextlib
import heapq
import subprocess
import sys
import tempfile
import time

import distributed
import gymnasium
import numpy as np

import neatgym
from neatgym.rollouts.workers import cuts

POPULATION, GENERATIONS = 150, 60
EPISODE_SECONDS = (0.001, 0.01, 0.1, 1.0)
WORKERS = (2, 8, 32, 128)
# With the champion's validation, a generation waits for up to four more rounds of episodes.
VALIDATION_ROUNDS = (4, 4, 8, 4)


class Free(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (8,)), gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        return np.zeros(8, np.float32), {}

    def step(self, action):
        return np.zeros(8, np.float32), 0.0, True, False, {}


def processor_seconds(client):
    (worker,) = client.run(time.process_time).values()
    return np.array([time.process_time(), client.run_on_scheduler(time.process_time), worker])


def tasks_so_far(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def train(generations, **settings):
    neatgym.train(
        Free, population=POPULATION, generations=generations, seed=0, deterministic=True, **settings
    )


def measure():
    """Seconds for a generation with no cluster, and for a share in the run, the scheduler and the worker."""
    with local_cluster() as client:
        address = client.scheduler.address
        train(2)
        train(2, cluster=address)
        began = time.process_time()
        train(GENERATIONS)
        alone = time.process_time() - began
        before, tasks = processor_seconds(client), tasks_so_far(client)
        train(GENERATIONS, cluster=address)
        spent = processor_seconds(client) - before - [alone, 0, 0]
        return alone / GENERATIONS, spent / (tasks_so_far(client) - tasks)


@contextlib.contextmanager
def local_cluster():
    common = "--host=127.0.0.1 --no-dashboard --dashboard-address=127.0.0.1:0 --scheduler-file=scheduler.json"
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        for role in ("scheduler --port=0", "worker --nthreads=1 --no-nanny"):
            line = [sys.executable, "-m", "dask", *role.split(), *common.split()]
            process = stack.enter_context(subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        with distributed.Client(scheduler_file=f"{folder}/scheduler.json") as client:
            client.wait_for_workers(1, timeout=60)
            yield client


def round_seconds(episodes, episode_seconds, workers, share_costs):
    """Shares leave one by one through the run and the scheduler, each to the worker that is free first."""
    run, scheduler, worker = share_costs
    free_at = [0.0] * workers
    for number, size in enumerate(np.diff(cuts(episodes, workers))):
        arrives = run + scheduler + number * max(run, scheduler)
        heapq.heapreplace(free_at, max(free_at[0], arrives) + worker + size * episode_seconds)
    return max(free_at)


def main():
    breeding, share_costs = measure()
    print(f"A generation of {POPULATION} with no cluster: {1000 * breeding:.1f} ms")
    for process, seconds in zip(("the run", "the scheduler", "the worker"), share_costs, strict=True):
        print(f"A share costs {process} {1000 * seconds:.1f} ms")
    print("\n| population | an episode |", " | ".join(f"{count} workers" for count in WORKERS), "|")
    print("|---" * (2 + len(WORKERS)) + "|")
    for population in (POPULATION, 1000):
        rounds, serial = (population, *VALIDATION_ROUNDS), breeding * population / POPULATION
        for seconds in EPISODE_SECONDS:
            alone = serial + sum(rounds) * seconds
            shared = [
                serial + sum(round_seconds(episodes, seconds, count, share_costs) for episodes in rounds)
                for count in WORKERS
            ]
            gains = " | ".join(f"{alone / one:.1f}×" for one in shared)
            print(f"| {population:,} | {1000 * seconds:,.0f} ms | {gains} |")


if __name__ == "__main__":
    main()
