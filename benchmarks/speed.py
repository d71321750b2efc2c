"""Every feature's speed through every interface, as ratios within one run. Run nothing beside it."""

import env_steps
import mario_env
import mspacman_env
import rows
import sizes

import core


def emulators() -> None:
    mspacman_env.speed(games=3, features="ten")
    mario_env.speed(rounds=3)


if __name__ == "__main__":
    rows.main(
        __doc__,
        core.start_up,
        core.command_line,
        core.cartpole_steps,
        core.ask_tell,
        core.plain_route,
        core.memory,
        sizes.evolving,
        sizes.acting,
        sizes.policy_files,
        sizes.run_files,
        env_steps.single_envs,
        env_steps.vector_envs,
        env_steps.weights,
        emulators,
        env_steps.emulator_share,
    )
