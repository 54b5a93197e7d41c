"""ACR TI-RADS (Tessler 2017, doi 10.1016/j.jacr.2017.01.046)."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from itertools import product
from typing import Any, TypeVar

from thyrad.codes import Code, private
from thyrad.facts import Facts
from thyrad.facts.vocabulary import Composition, Echogenicity, Focus, Margin, Shape
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import Category, Driver, NotScored, Origin, Outcome, Result, Score, Scored
from thyrad.roles import Guideline, Level
from thyrad.wording import fact_names

DESCRIPTORS = ("composition", "echogenicity", "shape", "margin", "echogenic_foci")

COMPOSITION = {
    Composition.CYSTIC: 0,
    Composition.SPONGIFORM: 0,
    Composition.MIXED: 1,
    Composition.SOLID: 2,
    Composition.UNDETERMINED: 2,
}
ECHOGENICITY = {
    Echogenicity.ANECHOIC: 0,
    Echogenicity.HYPERECHOIC: 1,
    Echogenicity.ISOECHOIC: 1,
    Echogenicity.UNDETERMINED: 1,
    Echogenicity.HYPOECHOIC: 2,
    Echogenicity.VERY_HYPOECHOIC: 3,
}
SHAPE = {Shape.WIDER_THAN_TALL: 0, Shape.TALLER_THAN_WIDE: 3}
MARGIN = {
    Margin.SMOOTH: 0,
    Margin.ILL_DEFINED: 0,
    Margin.UNDETERMINED: 0,
    Margin.LOBULATED: 2,
    Margin.IRREGULAR: 2,
    Margin.EXTRATHYROIDAL_EXTENSION: 3,
}
FOCI = {Focus.NONE: 0, Focus.COMET_TAIL: 0, Focus.MACROCALCIFICATION: 1, Focus.RIM: 2, Focus.PUNCTATE: 3}

# By the points from which each level starts. The risks are those observed by Middleton 2017 (AJR 208:1324).
LEVELS = {
    0: Level("TR1", 0.003),
    2: Level("TR2", 0.015),
    3: Level("TR3", 0.048, fna_from_mm=25, follow_from_mm=15, rescan_years=(1, 3, 5)),
    4: Level("TR4", 0.091, fna_from_mm=15, follow_from_mm=10, rescan_years=(1, 2, 3, 5), stands_in_over=0.05),
    7: Level("TR5", 0.35, fna_from_mm=10, follow_from_mm=5, rescan_years=(1, 2, 3, 4, 5), stands_in_over=0.2),
}

ASSESSMENT = Code("RID50503", "RADLEX", "TI-RADS assessment")
CATEGORIES = {f"TR{n}": Outcome(f"TR{n}", Code(f"RID{50503 + n}", "RADLEX", f"TR{n}")) for n in range(1, 6)}
POINTS = private("TIRADS_POINTS", "TI-RADS points")
FEWEST_POINTS = private("TIRADS_FEWEST", "TI-RADS points, at least")

T = TypeVar("T")


class AcrTirads(Plugin):
    name = "acr_tirads"
    title = "ACR TI-RADS"
    version = "1"
    provides = (Guideline,)
    precedence = 10

    def score(self, case: Case) -> Result:
        totals = possible_points(case.facts)
        possible = tuple(dict.fromkeys(map(level_for, totals)))
        missing = case.facts.missing(DESCRIPTORS) if len(totals) > 1 else ()
        guideline = Guideline(tuple(LEVELS.values()), possible, totals[0], missing)
        if guideline.level is None:
            reason = f"{totals[0]} to {totals[-1]} points so far. Needs {fact_names(missing)}."
            return NotScored(reason, missing, provides=(guideline,))
        key, concept = ("fewest_points", FEWEST_POINTS) if missing else ("points", POINTS)
        return Scored(
            origin=Origin.PUBLISHED,
            category=Category(ASSESSMENT, CATEGORIES[guideline.level.name]),
            scores=(Score(key, concept, totals[0]),),
            drivers=_drivers(case.facts) if totals[0] else (),
            needs=missing,
            provides=(guideline,),
        )


def level_for(points: int) -> Level:
    return LEVELS[max(start for start in LEVELS if start <= points)]


def possible_points(facts: Facts) -> list[int]:
    """Every total that the known descriptors allow, in rising order."""
    if facts.echogenicity is Echogenicity.ANECHOIC:
        if facts.composition not in (None, Composition.CYSTIC):
            raise CannotScore(f"Anechoic goes only with a cystic composition, not {facts.composition}.")
        return [0]
    composition = _open(COMPOSITION, facts.composition)
    foci = (
        [sum(FOCI[f] for f in facts.echogenic_foci)]
        if facts.echogenic_foci
        else range(sum(FOCI.values()) + 1)
    )
    groups: list[Iterable[int]] = [
        composition - {0},
        _open(ECHOGENICITY, facts.echogenicity) - {0},
        _open(SHAPE, facts.shape),
        _open(MARGIN, facts.margin),
        foci,
    ]
    # Cystic and spongiform nodules take no further points.
    return sorted((composition & {0}) | set(map(sum, product(*groups))))


def _open(table: Mapping[T, int], value: T | None) -> set[int]:
    return set(table.values()) if value is None else {table[value]}


def _drivers(facts: Facts) -> tuple[Driver, ...]:
    chosen: list[tuple[str, Mapping[Any, int], StrEnum | None]] = [
        ("Composition", COMPOSITION, facts.composition),
        ("Echogenicity", ECHOGENICITY, facts.echogenicity),
        ("Shape", SHAPE, facts.shape),
        ("Margin", MARGIN, facts.margin),
        *(("Foci", FOCI, focus) for focus in sorted(facts.echogenic_foci or ())),
    ]
    drivers = [
        Driver(f"{group}: {value.replace('_', ' ')} (+{table[value]})", table[value])
        for group, table, value in chosen
        if value and table[value]
    ]
    return tuple(sorted(drivers, key=lambda driver: -driver.effect))
