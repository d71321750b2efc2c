"""How many episodes a genome plays: more, once luck rather than skill decides who comes first."""

from collections.abc import Sequence

from neatgym.results import Generation
from neatgym.settings import Settings

_MOST_EPISODES = 16
_ROUNDING = 1e-9
_PATIENCE = 6
"""For each episode now played, since more generations are mostly worth more than surer ones."""


def episodes_for(settings: Settings, history: Sequence[Generation]) -> int:
    """It doubles once many a generation's best has outscored the champion, and yet failed to take over."""
    if settings.episodes or settings.deterministic or not history:
        return settings.episodes or 1
    count, champion, fooled = history[-1].episodes, history[-1].champion, 0
    for index in range(len(history) - 1, max(0, len(history) - 3 * _PATIENCE * count), -1):
        if history[index].episodes != count or history[index - 1].champion != champion:
            break
        fooled += history[index].best - champion > _ROUNDING * abs(champion)
    return min(2 * count, _MOST_EPISODES) if fooled >= _PATIENCE * count else count
