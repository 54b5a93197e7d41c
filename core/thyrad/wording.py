"""Small pieces of the sentences that reports are made of."""

from collections.abc import Iterable

from thyrad.facts import FIELDS


def listed(words: Iterable[str], last: str = "and") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def fact_names(names: Iterable[str]) -> str:
    """Facts by their titles, for the middle of a sentence."""
    titles = (FIELDS[name].title for name in names)
    return listed(title.lower() if title[1:].islower() and "-" not in title else title for title in titles)


def percent(probability: float) -> str:
    """Never 0% or 100%: no model is that sure."""
    return "<1%" if probability < 0.005 else ">99%" if probability > 0.995 else f"{probability:.0%}"
