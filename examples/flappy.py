"""Flappy Bird: a score with chance in it."""

import random

import neatgym

INPUTS, OUTPUTS = ["height", "speed", "distance to pipe", "height of gap"], ["flap"]
HEIGHT, GAP, SPACING, PIPE_WIDTH, MOST_PIPES = 500, 110, 200, 50, 50


def fly(network):
    """The pipes passed. `evolve` seeds `random`, so all birds of a generation meet the same pipes."""
    height, speed, distance, gap, frames = HEIGHT / 2, 0.0, SPACING, random.uniform(130, 370), 0
    while frames * 5 < MOST_PIPES * SPACING:
        seen = [2 * height / HEIGHT - 1, speed / 12, distance / SPACING, 2 * gap / HEIGHT - 1]
        flap = network.activate(seen)[0] > 0
        speed = 9.0 if flap else max(speed - 1, -12.0)
        height, distance, frames = height + speed, distance - 5, frames + 1
        if not 0 < height < HEIGHT or (distance < PIPE_WIDTH and abs(height - gap) > GAP / 2):
            break
        if distance <= 0:
            distance, gap = SPACING, random.uniform(130, 370)
    return frames * 5 / SPACING


def main(**settings):
    return neatgym.evolve(fly, INPUTS, OUTPUTS, target=45, **settings)


if __name__ == "__main__":
    result = main()
    print(f"{result.test_mean:.1f} of {MOST_PIPES} pipes on new courses\n{result.policy.genes()}")
