"""Errors in metres, as statistics and in words."""

import numpy as np

from radiofix_edge.model.manifest import Errors
from radiofix_edge.site import Floats


def error_statistics(errors: Floats) -> Errors:
    errors = errors[~np.isnan(errors)]
    figures = [errors.mean(), *np.percentile(errors, [50, 75, 90, 95])]
    return Errors(len(errors), *(round(float(figure), 3) for figure in figures))


def metres(distance: float) -> str:
    return f"{distance:,.{2 if distance < 10 else 1}f} m"


def describe_errors(errors: Errors) -> str:
    figures = {"mean": errors.mean, "median": errors.median, "90%": errors.p90, "95%": errors.p95}
    return ", ".join(f"{name} {metres(distance)}" for name, distance in figures.items())
