"""The size of a nodule, and how far it can be trusted."""

from dataclasses import dataclass

from thyrad.measurements import Quantity
from thyrad.study import Nodule
from thyrad.views import Plane, ViewKind


@dataclass(frozen=True)
class Size:
    """The largest diameter, to the 0.1 mm that a report prints."""

    mm: float
    lower_bound: bool  # a plane that was not measured could show more

    def __str__(self) -> str:
        return f"at least {self.mm:.1f} mm" if self.lower_bound else f"{self.mm:.1f} mm"


def size_of(nodule: Nodule) -> Size | None:
    """The reader's size, else the largest over the ultrasound views."""
    facts = nodule.facts
    if facts.size_mm is not None:
        return Size(printed_mm(facts.size_mm), lower_bound=False)
    diameters = [d for d in (facts.length_mm, facts.width_mm, facts.depth_mm) if d is not None]
    if len(diameters) == 3:
        return Size(printed_mm(max(diameters)), lower_bound=False)
    views = [
        v for v in nodule.views if v.kind is not ViewKind.PET and Quantity.MAX_DIAMETER_MM in v.measurements
    ]
    diameters += [view.measurements[Quantity.MAX_DIAMETER_MM] for view in views]
    if not diameters:
        return None
    return Size(printed_mm(max(diameters)), lower_bound=not {view.plane for view in views} >= set(Plane))


def printed_mm(mm: float) -> float:
    """Thresholds are whole millimetres, so 14.96 is printed as 14.9: rounding must not reach one."""
    rounded = float(round(mm, 1))
    return round(rounded - 0.1, 1) if rounded.is_integer() and rounded - mm > 1e-3 else rounded
