"""Estimates with 95% confidence intervals. The unit is the task: repeats on one task are not independent."""

import math
import random
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

_Z = 1.959964
_RESAMPLES = 2000


class Estimate(BaseModel):
    value: float
    low: float
    high: float


def share(by_task: Sequence[float]) -> Estimate:
    """Wilson's interval, which holds at 0 and 1 and for few tasks."""
    n = len(by_task)
    p = fmean(by_task)
    centre = p + _Z**2 / (2 * n)
    scale = 1 + _Z**2 / n
    spread = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
    return Estimate(value=p, low=max(0, (centre - spread) / scale), high=min(1, (centre + spread) / scale))


def mean(by_task: Sequence[float]) -> Estimate:
    """A percentile bootstrap. It is seeded, so the same results give the same report."""
    draw = random.Random(0)
    values = sorted(by_task)
    means = sorted(fmean(draw.choices(values, k=len(values))) for _ in range(_RESAMPLES))
    return Estimate(value=fmean(values), low=means[_RESAMPLES // 40], high=means[-_RESAMPLES // 40 - 1])
