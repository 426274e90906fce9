"""Exact binomial (Clopper-Pearson) 95% intervals."""

from typing import NamedTuple

_TAIL = 0.025


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def spans(self, threshold: float) -> bool:
        return self.low < threshold < self.high


def percent_of(count: int, total: int) -> Estimate | None:
    if not total:
        return None
    low, high = _limits(count, total)
    return Estimate(100 * count / total, 100 * low, 100 * high)


def ratio_of(first: int, second: int) -> Estimate | None:
    """With p/(1-p) at the limits of the first's share p of both. Not defined without any of the second."""
    if not second:
        return None
    low, high = (share / (1 - share) for share in _limits(first, first + second))
    return Estimate(first / second, low, high)


def _limits(count: int, total: int) -> tuple[float, float]:
    from scipy.special import betaincinv

    low = betaincinv(count, total - count + 1, _TAIL) if count else 0
    high = betaincinv(count + 1, total - count, 1 - _TAIL) if count < total else 1
    return float(low), float(high)
