"""The bounds that a model must keep to before it is released."""

from typing import NamedTuple

MIN_FIXES = 0.95  # the error counts only fixes, so a model could otherwise pass by refusing the hard frames


class Gate(NamedTuple):
    max_mean: float | None = None  # metres
    min_coverage95: float | None = None
    min_fixes: float | None = None  # MIN_FIXES, once another bound is set

    def faults(self, mean: float, coverage95: float, fixes: float) -> list[str]:
        """Each figure that is past its bound. `fixes` is the share of the frames that got one."""
        if self == Gate():
            return []
        faults = []
        if self.max_mean is not None and not mean <= self.max_mean:
            faults.append(f"the mean error is {mean:g} m, above --max-mean {self.max_mean:g}")
        if self.min_coverage95 is not None and not coverage95 >= round(self.min_coverage95, 9):
            faults.append(f"coverage95 is {coverage95:.2%}, under --min-coverage95 {self.min_coverage95:.2%}")
        if fixes < round(least := MIN_FIXES if self.min_fixes is None else self.min_fixes, 9):
            faults.append(f"{fixes:.2%} of the frames got a fix, under --min-fixes {least:.2%}")
        return faults
