"""The built-in activations. The kernel and every export are made from these definitions."""

import math

import neatgym


def tanh(x: float) -> float:
    """tanh x."""
    # Python's exp raises where the compiled one gives infinity.
    return 1.0 if x > 300.0 else 1.0 - 2.0 / (math.exp(2.0 * x) + 1.0)


def linear(x: float) -> float:
    """x, clipped to ±1."""
    return min(1.0, max(-1.0, x))


def relu(x: float) -> float:
    """x, clipped to 0 and 1."""
    return min(1.0, max(0.0, x))


def sine(x: float) -> float:
    """sin x."""
    return math.sin(x)


def gauss(x: float) -> float:
    """exp(-x²)."""
    return math.exp(-x * x)


def clipped_abs(x: float) -> float:
    """|x|, up to 1."""
    return min(1.0, abs(x))


def sigmoid(x: float) -> float:
    """1 / (1 + exp(-5x)), as in neat-python."""
    return 1.0 / (1.0 + math.exp(-5.0 * min(12.0, max(-12.0, x))))


def sigmoid_2002(x: float) -> float:
    """1 / (1 + exp(-4.9x)), as in the NEAT paper."""
    return 1.0 / (1.0 + math.exp(-4.9 * max(-100.0, x)))


def steep_tanh(x: float) -> float:
    """tanh 2.5x: neat-python's tanh."""
    return math.tanh(2.5 * x)


def sin(x: float) -> float:
    """sin 5x, for x clipped to ±12."""
    return math.sin(5.0 * min(12.0, max(-12.0, x)))


def narrow_gauss(x: float) -> float:
    """exp(-5x²): neat-python's gauss."""
    distance = min(3.4, abs(x))
    return math.exp(-5.0 * (distance * distance))


def unbounded_relu(x: float) -> float:
    """max(0, x): neat-python's relu."""
    return max(0.0, x)


def unbounded_abs(x: float) -> float:
    """|x|: neat-python's abs."""
    return abs(x)


def elu(x: float) -> float:
    """x above 0, and exp x - 1 below."""
    return math.exp(x) - 1.0 if x < 0.0 else x


def lelu(x: float) -> float:
    """x above 0, and x / 200 below."""
    return max(x, 0.005 * x)


def selu(x: float) -> float:
    """The self-normalising elu."""
    return 1.0507009873554805 * (1.6732632423543772 * (math.exp(x) - 1.0) if x < 0.0 else x)


def softplus(x: float) -> float:
    """log(1 + exp 5x) / 5, up to 12."""
    return 0.2 * math.log(1.0 + math.exp(5.0 * min(12.0, max(-12.0, x))))


def identity(x: float) -> float:
    """x."""
    return x


def inv(x: float) -> float:
    """1 / x, and 0 at 0."""
    return 0.0 if x == 0.0 else 1.0 / x


def log(x: float) -> float:
    """log x, for x of at least 1e-7."""
    return math.log(max(x, 1e-7))


def exp(x: float) -> float:
    """exp x, for x clipped to ±60."""
    return math.exp(min(60.0, max(-60.0, x)))


def hat(x: float) -> float:
    """1 - |x|, down to 0."""
    return 1.0 - min(1.0, abs(x))


def square(x: float) -> float:
    """x²."""
    return x * x


def cube(x: float) -> float:
    """x³."""
    return x * x * x


def register(registry: neatgym.Registry) -> None:
    for function in (
        *(neatgym.algebraic, tanh, linear, relu, sine, gauss, steep_tanh, sin, unbounded_relu, unbounded_abs),
        *(elu, lelu, selu, softplus, identity, inv, log, exp, square, cube),
    ):
        registry.activation(function.__name__.replace("_", "-"), function)
    registry.activation("abs", clipped_abs)
    registry.activation("clamped", linear)
    for function in (sigmoid, sigmoid_2002, narrow_gauss, hat):
        registry.activation(function.__name__.replace("_", "-"), function, span=(0, 1))
