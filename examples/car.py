"""A car with five ray sensors on a winding track: a score without chance."""

import math

import neatgym

RAYS = {"left": 1.2, "half left": 0.5, "ahead": 0.0, "half right": -0.5, "right": -1.2}
INPUTS, OUTPUTS = [*RAYS, "speed"], ["steer", "throttle"]
SIZE, ROAD_WIDTH, SIGHT, GRIP, FRAMES = 400, 30, 80, 0.6, 400


def _is_road(x, y):
    angle = math.atan2(y, x)
    return (
        abs(math.hypot(x, y) - (130 + 30 * math.sin(3 * angle) + 18 * math.sin(5 * angle))) < ROAD_WIDTH / 2
    )


ROAD = {(x, y) for x in range(-SIZE // 2, SIZE // 2) for y in range(-SIZE // 2, SIZE // 2) if _is_road(x, y)}


def ray(x, y, angle):
    """The distance to the road's edge, as a share of the car's sight."""
    dx, dy = math.cos(angle), math.sin(angle)
    for distance in range(4, SIGHT, 4):
        if (round(x + distance * dx), round(y + distance * dy)) not in ROAD:
            return distance / SIGHT
    return 1.0


def drive(network):
    """The laps driven before the time is up, or the car stops or leaves the road."""
    x, y, heading, speed, turned = 130.0, 0.0, 0.6, 2.0, 0.0
    for _ in range(FRAMES):
        steer, throttle = network.activate(
            [*(ray(x, y, heading + angle) for angle in RAYS.values()), speed / 8]
        )
        speed = min(8.0, speed + 0.3 * throttle)
        heading += steer * GRIP / max(speed, 2.0)  # a fast car turns wide
        before = math.atan2(y, x)
        x, y = x + speed * math.cos(heading), y + speed * math.sin(heading)
        if speed <= 0 or (round(x), round(y)) not in ROAD:
            break
        turned += math.remainder(math.atan2(y, x) - before, math.tau)
    return turned / math.tau


def main(**settings):
    return neatgym.evolve(drive, INPUTS, OUTPUTS, deterministic=True, target=2, **settings)


if __name__ == "__main__":
    print(f"{main().test_mean:.2f} laps in {FRAMES} frames")
