"""Tic-tac-toe against a random player: the network values the board that each legal move would leave."""

import random

import neatgym

INPUTS, OUTPUTS = [column + row for row in "123" for column in "abc"], ["value"]
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def best_move(network, board, free):
    def value(square):
        after = board.copy()
        after[square] = 1
        return network.activate(after)[0]

    return max(free, key=value)


def game(network, player):
    """The winner, or 0 for a draw. The network is 1, its opponent -1, and `player` begins."""
    board, free = [0] * 9, list(range(9))
    while free:
        square = best_move(network, board, free) if player == 1 else random.choice(free)
        board[square] = player
        free.remove(square)
        if any(board[a] == board[b] == board[c] == player for a, b, c in LINES):
            return player
        player = -player
    return 0


def match(network, games=20):
    """Wins less losses, for each game. The players take turns to begin."""
    return sum(game(network, (1, -1)[number % 2]) for number in range(games)) / games


def main(generations=100, **settings):
    return neatgym.evolve(match, INPUTS, OUTPUTS, target=0.7, generations=generations, **settings)


if __name__ == "__main__":
    print(f"wins less losses, in new games: {main().test_mean:.2f} a game")
