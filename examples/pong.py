"""Pong by self-play: a network's fitness depends on its rivals, so the loop is ours, through `Evolution`."""

import random

import neatgym

INPUTS, OUTPUTS = ["ball's distance", "ball above paddle", "approach", "climb", "paddle"], ["move"]
PADDLE_REACH, PADDLE_SPEED, MOST_HITS = 0.1, 0.03, 20


def rally(left, right, rng):
    """One point on a court 1 by 1. Returns each side's hits, and the winner: 0, 1, or None for a draw."""
    x, y, dx, dy = 0.5, rng.uniform(0.2, 0.8), rng.choice([-0.03, 0.03]), rng.uniform(-0.03, 0.03)
    paddles, hits = [0.5, 0.5], [0, 0]
    while sum(hits) < MOST_HITS:
        # Each player sees the court from its own end.
        for side, player, distance, approach in ((0, left, x, -dx), (1, right, 1 - x, dx)):
            move = player.activate([distance, y - paddles[side], 30 * approach, 30 * dy, paddles[side]])[0]
            paddles[side] = min(1.0, max(0.0, paddles[side] + PADDLE_SPEED * move))
        x, y = x + dx, y + dy
        if not 0 < y < 1:
            y, dy = -y if y <= 0 else 2 - y, -dy
        if not 0 < x < 1:
            side = int(x >= 1)
            if abs(offset := y - paddles[side]) > PADDLE_REACH:
                return hits, 1 - side
            x, dx, dy = float(side), -dx, 0.3 * offset + rng.uniform(-0.02, 0.02)
            hits[side] += 1
    return hits, None


def tournament(networks, rng, rounds=3):
    """Each network's hits and points, against rivals drawn at random."""
    fitness, order = [0.0] * len(networks), list(range(len(networks)))
    for _ in range(rounds):
        rng.shuffle(order)
        for pair in zip(order[::2], order[1::2], strict=False):
            hits, winner = rally(networks[pair[0]], networks[pair[1]], rng)
            for side, index in enumerate(pair):
                fitness[index] += hits[side] + (winner == side)
    return fitness


class Follower:
    """A fixed opponent, which follows the ball at 60% of full speed."""

    def activate(self, inputs):
        return [0.6 if inputs[1] > 0 else -0.6]


def share_won(network, points=50):
    rng = random.Random(0)
    return sum(rally(network, Follower(), rng)[1] == 0 for _ in range(points)) / points


def main(generations=40, seed=None, **settings):
    rng = random.Random(seed)
    with neatgym.Evolution(INPUTS, OUTPUTS, seed=seed, **settings) as evolution:
        for _ in range(generations):
            evolution.tell(tournament(evolution.ask(), rng))
    return evolution.policy


if __name__ == "__main__":
    print(f"it wins {share_won(main(progress=True)):.0%} of the points against an opponent that it never met")
