"""How many episodes a genome plays: more, once luck rather than skill decides who comes first."""

from collections.abc import Sequence

from neatgym.core.settings import Settings
from neatgym.evaluation.history import Generation

MOST_EPISODES = 16
_AT_CEILING = 3
_ROUNDING = 1e-9
_PATIENCE = 6
"""For each episode now played, since more generations are mostly worth more than surer ones."""


def episodes_for(settings: Settings, history: Sequence[Generation]) -> int:
    if settings.episodes or settings.deterministic or not history:
        return settings.episodes or 1
    count = history[-1].episodes
    too_few = _at_ceiling(history[-_AT_CEILING:]) or _times_fooled(history) >= _PATIENCE * count
    return min(2 * count, MOST_EPISODES) if too_few else count


def _at_ceiling(recent: Sequence[Generation]) -> bool:
    """Where an episode is simply won or lost, some genome wins a few by luck, generation after generation."""
    alike = len(recent) == _AT_CEILING and len({(row.best, row.episodes) for row in recent}) == 1
    return alike and _is_lucky(recent[-1])


def _is_lucky(row: Generation) -> bool:
    return row.best - row.champion > _ROUNDING * abs(row.champion)


def _times_fooled(history: Sequence[Generation]) -> int:
    """How often of late a generation's best has outscored the champion, and yet failed to take over."""
    count, champion, fooled = history[-1].episodes, history[-1].champion, 0
    for index in range(len(history) - 1, max(0, len(history) - 3 * _PATIENCE * count), -1):
        if history[index].episodes != count or history[index - 1].champion != champion:
            break
        fooled += _is_lucky(history[index])
    return fooled
