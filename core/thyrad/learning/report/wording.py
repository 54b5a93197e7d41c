"""Figures as a journal prints them."""

import math

from thyrad.learning.statistics import Estimate

UNDEFINED = "\N{EM DASH}"
_TO = "\N{EN DASH}"


def number(value: float, places: int = 3) -> str:
    if math.isnan(value):
        return UNDEFINED
    return f"{value:z.{places}f}".replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}")


def significant(value: float) -> str:
    """Three significant figures, for a quantity of any size."""
    if not math.isfinite(value) or value == 0:
        return number(value, 0)
    if 1e-3 <= abs(value) < 1e6:
        return number(value, max(0, 2 - math.floor(math.log10(abs(value)))))
    return f"{value:.2e}".replace("-", "\N{MINUS SIGN}")


def span(low: str, high: str) -> str:
    return f"{low} to {high}" if "\N{MINUS SIGN}" in low + high else f"{low}{_TO}{high}"


def interval(estimate: Estimate, places: int = 3, unit: str = "") -> str:
    value = number(estimate.value, places) + unit
    if math.isnan(estimate.low):
        return value
    return f"{value} ({span(number(estimate.low, places), number(estimate.high, places))})"


def percent(estimate: Estimate, unit: str = "") -> str:
    return interval(Estimate(100 * estimate.value, 100 * estimate.low, 100 * estimate.high), 1, unit)


def share(count: int, total: int) -> str:
    return f"{count} ({100 * count / total:.1f})" if total else UNDEFINED


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else ">0.999" if p > 0.999 else number(p)


def p_equals(p: float) -> str:
    """For after "p" in a sentence."""
    return "< 0.001" if p < 0.001 else f"= {number(p)}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def ratio(estimate: Estimate) -> str:
    if math.isnan(estimate.low):
        return significant(estimate.value)
    return f"{significant(estimate.value)} ({span(significant(estimate.low), significant(estimate.high))})"
