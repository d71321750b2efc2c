"""A classifier from a table of raw measurements. It needs scikit-learn, for the data alone."""

import numpy as np
from sklearn.datasets import load_wine

import neatgym

WINE = load_wine()
LABELS = WINE.target_names[WINE.target]


def main(generations=300, **settings):
    table = neatgym.supervised(WINE.data, LABELS, held_out=0.25)
    return neatgym.train(table, generations=generations, **settings)


if __name__ == "__main__":
    result = main()
    print(f"accuracy on the held-out rows: {result.test_mean:.0%}")
    print("every 60th wine:", *np.unique(LABELS)[result.policy.predict(WINE.data[::60])])
