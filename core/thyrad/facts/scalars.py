"""Words, numbers and dates as people type them. What could be read two ways is refused."""

import datetime as dt
import re
import unicodedata

from dateutil import parser as dates

from thyrad.errors import InputError

NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:[eE][-+]?\d+)?"
_COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def keyword(text: str) -> str:
    """A spelling without case or punctuation: "Taller than wide" is `taller_than_wide`."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def identifier(text: str) -> str:
    """An accession number or a patient id, without the leading zeros that spreadsheets drop."""
    return text.casefold().lstrip("0") or text[:1]


def number(text: str, decimal_mark: str = ".") -> float:
    """Either decimal mark is read, but only `decimal_mark` before exactly three digits."""
    if not re.fullmatch(NUMBER, text):
        raise InputError(f"{text!r} is not a number")
    if "." in text and "," in text:
        text = text.replace(min(".,", key=text.index), "")
    elif (match := _COULD_BE_THOUSANDS.fullmatch(text)) and match[1] != decimal_mark:
        whole, fraction = text.replace(match[1], ""), text.replace(match[1], decimal_mark)
        raise InputError(f"{text!r} is ambiguous; write {whole} or {fraction}")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{text!r} is not a number") from None


def date(text: str) -> dt.date:
    """A whole date. Year first means ISO order, and dots mean day first; 01/02/2024 is ambiguous."""
    orders = [False] if re.match(r"\d{4}", text) else [True] if re.match(r"\d+\.\d", text) else [False, True]
    # Two defaults expose a part that dateutil would otherwise fill in.
    defaults = dt.datetime(2000, 1, 1), dt.datetime(2004, 3, 3)
    try:
        readings = {dates.parse(text, dayfirst=o, default=d).date() for o in orders for d in defaults}
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a date; write it as YYYY-MM-DD") from None
    if len(readings) > 1:
        raise InputError(f"{text!r} could be more than one date; write it as YYYY-MM-DD")
    return readings.pop()
