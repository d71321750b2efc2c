"""Reading checkpoints of older formats."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neatgym.core.state import State
from neatgym.evaluation.strategy import Strategy


def parts_of_format_1(saved: Mapping[str, Any], strategies: Mapping[str, Strategy]) -> State:
    """What `Run.save` would have given. The elites stood first, so their ids are their places."""
    known = saved["known"] and saved["known"][0]
    return {
        **{name: one.migrate(saved, saved["strategies"].get(name, {})) for name, one in strategies.items()},
        "champions": {
            "recent": [[*champion, -1] for champion in saved["champions"]],
            "solved": saved["solved"],
            "last_tried": saved["last_tried"],
        },
        "evaluator": known and {"ids": np.arange(len(known["steps"])), "episodes": known},
    }
