"""Any Gymnasium environment, one episode after another."""

import math

from neatgym.core import clock
from neatgym.networks.actor import Actor
from neatgym.networks.interface import Interface
from neatgym.rollouts.instances import Instances
from neatgym.rollouts.jobs import CUT, Jobs, Outcome, as_columns, info_numbers
from neatgym.rollouts.recorders import Recording, Tape


class PlainBackend:
    route, progress = "plain", 0.0

    def __init__(self, instances: Instances, interface: Interface) -> None:
        self._instances, self._interface = instances, interface

    def run(self, jobs: Jobs) -> Outcome:
        actor, recording = (
            Actor(jobs.phenotypes, self._interface, jobs.scaling),
            Recording(jobs.recorders, jobs.phenotypes),
        )
        results: list[dict[str, float]] = [{}] * len(jobs.start_of)
        for job in range(len(results)):
            if clock.now() >= jobs.deadline:
                break
            results[job] = self._play(job, jobs, actor, recording)
            self.progress = (job + 1) / len(results)
        return Outcome(as_columns(results), recording.records)

    def _play(self, job: int, jobs: Jobs, actor: Actor, recording: Recording) -> dict[str, float]:
        instance, tape = self._instances.for_episode(jobs.fresh), Tape(actor.buffers)
        taping, timed, deadline = recording.needs_steps, jobs.deadline < math.inf, jobs.deadline
        actor.acting[0], earned, count = job, 0.0, 0
        most, patience = jobs.cutoff or (None, None)
        peak, peak_at = -math.inf, 0
        with instance.episode(actor.act, jobs.starts[jobs.start_of[job]], jobs.max_steps) as steps:
            for reward, ended, info in steps:  # noqa: B007
                earned, count = earned + reward, count + 1
                if taping:
                    tape.add(reward)
                if timed and not ended and clock.now() >= deadline:
                    return {}
                if patience and earned > peak:
                    peak, peak_at = earned, count
                if count == most or (patience and count - peak_at == patience):
                    break
        if jobs.recorders:
            recording.add(job, tape.steps())
        numbers = info_numbers(info) | instance.numbers | {"return": earned, "steps": count}
        return numbers | {CUT: not ended} if jobs.cutoff else numbers

    def close(self) -> None:
        pass
