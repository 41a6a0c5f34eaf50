"""The peer of `radiofix locate`: what a user would write with scikit-learn for a wide CSV table.

python benchmark_knn.py SURVEY.csv INPUT.csv PREFIX X Y    receivers' columns start with PREFIX
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsRegressor


def read(path, prefix, *others):
    with Path(path).open() as file:
        header = file.readline().strip().split(",")
    names = [*(name for name in header if name.startswith(prefix)), *others]
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=list(map(header.index, names)), ndmin=2)


def main(survey_path, input_path, prefix, *axes):
    survey = read(survey_path, prefix, *axes)
    levels, places = survey[:, :-2], survey[:, -2:]
    floor = levels[(levels > -200) & (levels < 0)].min() - 1

    def above_floor(table):
        return np.where((table > -200) & (table < 0), table - floor, 0).astype(np.float32)

    knn = KNeighborsRegressor(5, weights="distance").fit(above_floor(levels), places)
    for x, y in knn.predict(above_floor(read(input_path, prefix))).tolist():
        print(json.dumps({"x": x, "y": y}))


if __name__ == "__main__":
    main(*sys.argv[1:])
