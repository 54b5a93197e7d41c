"""Laboratory results, each held in one unit."""

import datetime as dt
from dataclasses import dataclass

from thyrad.errors import InputError


@dataclass(frozen=True)
class Lab:
    """A result and its reference range, in its analyte's `unit`."""

    value: float
    low: float | None = None
    high: float | None = None
    taken: dt.date | None = None
    bound: str = ""  # "<" or ">" where the assay gave only a limit


@dataclass(frozen=True)
class Analyte:
    title: str
    unit: str
    loinc: tuple[str, ...]
    factors: dict[str, float]  # from each accepted unit, in lower case, to `unit`

    def lab(
        self,
        value: float,
        unit: str,
        low: float | None = None,
        high: float | None = None,
        taken: dt.date | None = None,
        bound: str = "",
    ) -> Lab:
        """A result as a laboratory gave it, converted to this analyte's unit."""
        spelling = unit.translate(_UNIT_SPELLING).lower()
        if not spelling and set(self.factors.values()) == {1}:  # every usual unit gives the same number
            spelling = next(iter(self.factors))
        if spelling not in self.factors:
            cause = f"cannot be given in {unit!r}" if unit else "needs a unit"
            raise InputError(f"{self.title} {cause}; use one of {', '.join(self.factors)}")
        factor = self.factors[spelling]
        low, high = (None if limit is None else limit * factor for limit in (low, high))
        return Lab(value * factor, low, high, taken, bound)


# Micro signs, and the brackets of UCUM's m[IU]/L.
_UNIT_SPELLING = str.maketrans("\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}", "uu", "[] ")


def _hormone(grams_per_mole: float) -> dict[str, float]:
    pg_ml = 1000 / grams_per_mole
    return {"pmol/l": 1, "pg/ml": pg_ml, "ng/l": pg_ml, "ng/dl": 10 * pg_ml, "pg/dl": pg_ml / 100}


_ANTIBODY = {"iu/ml": 1.0, "u/ml": 1.0, "kiu/l": 1.0, "ku/l": 1.0}

ANALYTES = {
    "tsh": Analyte("TSH", "mIU/L", ("3016-3", "11580-8"), {"miu/l": 1, "mu/l": 1, "uiu/ml": 1, "uu/ml": 1}),
    "ft3": Analyte("FT3", "pmol/L", ("14928-6", "3051-0"), _hormone(650.97)),
    "ft4": Analyte("FT4", "pmol/L", ("14920-3", "3024-7"), _hormone(776.87)),
    "anti_tpo": Analyte("Anti-TPO", "IU/mL", ("8099-4",), _ANTIBODY),
    "anti_tg": Analyte("Anti-Tg", "IU/mL", ("8098-6",), _ANTIBODY),
    "tg": Analyte("Thyroglobulin", "ng/mL", ("3013-0",), {"ng/ml": 1, "ug/l": 1}),
    "trab": Analyte("TRAb", "IU/L", ("5385-0",), {"iu/l": 1, "u/l": 1, "miu/ml": 1}),
}
