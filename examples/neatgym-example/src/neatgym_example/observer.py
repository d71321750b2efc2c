import sys

import neatgym


@neatgym.hookimpl
def neatgym_generation_end(run: neatgym.Run, generation: neatgym.Generation) -> None:
    if len(run.history) > 1 and generation.champion > run.history[-2].champion:
        print(f"New champion in generation {generation.generation}: {run.policy()}", file=sys.stderr)
