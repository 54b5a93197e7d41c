"""A view's measurements as content items (TID 1419), and back."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from thyrad.codes import NO_UNITS, Code, private, ucum
from thyrad.measurements import Quantity
from thyrad.size import printed_mm as printed_mm
from thyrad.views import ViewKind, ViewSummary
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Number, Relation, coded, number, numeric


class _Measure(NamedTuple):
    concept: Code
    unit: Code
    derivation: Code | None = None


_METABOLIC_VOLUME = Code("126032", "DCM", "Metabolic Volume")
_SUV = Code("126401", "DCM", "SUVbw"), ucum("g/ml{SUVbw}", "Standardized Uptake Value body weight")

# In the order of the report: OHIF prints only the first five numbers beside an outline.
_MEASURES = {
    Quantity.MAX_DIAMETER_MM: _Measure(c.LONG_AXIS, c.MM),
    Quantity.SUV_MAX: _Measure(*_SUV, c.MAXIMUM),
    Quantity.VOLUME_ML: _Measure(c.VOLUME, c.ML),
    Quantity.TLG_G: _Measure(Code("126033", "DCM", "Total Lesion Glycolysis"), ucum("g")),
    Quantity.SHORT_AXIS_MM: _Measure(c.SHORT_AXIS, c.MM),
    Quantity.HEIGHT_MM: _Measure(c.HEIGHT, c.MM),
    Quantity.WIDTH_MM: _Measure(c.WIDTH, c.MM),
    Quantity.AREA_MM2: _Measure(c.AREA, ucum("mm2")),
    Quantity.SUV_PEAK: _Measure(*_SUV, Code("126031", "DCM", "Peak Value Within ROI")),
    Quantity.SUV_MEAN: _Measure(*_SUV, c.MEAN),
    Quantity.SUV_MEDIAN: _Measure(*_SUV, Code("373099004", "SCT", "Median")),
    Quantity.SUV_MIN: _Measure(*_SUV, c.MINIMUM),
    Quantity.TIME_TO_PEAK_S: _Measure(Code("113069", "DCM", "Time To Peak"), ucum("s")),
    Quantity.PEAK_INTENSITY: _Measure(private("peak_intensity", "Peak intensity, in grey levels"), NO_UNITS),
}
_QUANTITIES: dict[tuple[Code | None, Code | None], Quantity] = {
    (measure.concept, measure.derivation): quantity for quantity, measure in _MEASURES.items()
} | {(_METABOLIC_VOLUME, None): Quantity.VOLUME_ML}


def length(mm: float) -> Number:
    """Rounded as the action takes it, so that no viewer shows the other side of a threshold."""
    rounded = printed_mm(mm)
    return Number(f"{rounded:.1f}", c.MM, rounded)


def measurement_items(view: ViewSummary) -> list[Item]:
    items = []
    for quantity, (concept, unit, derivation) in _MEASURES.items():
        value = view.measurements.get(quantity, math.nan)
        if not math.isfinite(value):
            continue
        if concept == c.VOLUME and view.kind is ViewKind.PET:
            concept = _METABOLIC_VOLUME
        modifiers = [coded(Relation.MODIFIER, c.DERIVATION, derivation)] if derivation else []
        printed = length(value) if unit == c.MM else number(value, unit)
        items.append(numeric(Relation.CONTAINS, concept, printed, *modifiers))
    return items


def read_measurements(items: list[Item]) -> Mapping[Quantity, float]:
    return {
        quantity: item.value.exact
        for item in items
        if isinstance(item.value, Number)
        and (quantity := _QUANTITIES.get((item.concept, item.first(c.DERIVATION, Code))))
    }
