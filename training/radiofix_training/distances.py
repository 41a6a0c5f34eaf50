"""Errors in metres, as statistics and in words."""

import numpy as np

from radiofix_edge.model.manifest import Errors
from radiofix_edge.site import Floats


def error_statistics(errors: Floats, weights: Floats | None = None) -> Errors:
    """NaN does not count."""
    counts = ~np.isnan(errors) if weights is None else ~np.isnan(errors) & (weights > 0)
    errors, shares = errors[counts], [0.5, 0.75, 0.9, 0.95]
    if weights is None:
        figures = [errors.mean(), *np.quantile(errors, shares)]
    else:
        quantiles = np.quantile(errors, shares, weights=weights[counts], method="inverted_cdf")
        figures = [np.average(errors, weights=weights[counts]), *quantiles]
    return Errors(len(errors), *(round(float(figure), 3) for figure in figures))


def metres(distance: float) -> str:
    return f"{distance:,.{2 if distance < 10 else 1}f} m"


def describe_errors(errors: Errors) -> str:
    figures = {"mean": errors.mean, "median": errors.median, "90%": errors.p90, "95%": errors.p95}
    return ", ".join(f"{name} {metres(distance)}" for name, distance in figures.items())
