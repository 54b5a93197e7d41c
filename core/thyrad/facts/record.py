"""Single facts with their provenance, and what they add up to for one nodule."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, Self

from thyrad.facts import vocabulary as v
from thyrad.facts.labs import Lab

Value = StrEnum | frozenset[v.Focus] | Lab | float | int | bool


class Source(IntEnum):
    """Where a fact came from. A higher source outranks a lower one."""

    MEASURED = 0
    HEADER = 1
    REPORT = 2
    LABORATORY = 3
    READER = 4


@dataclass(frozen=True)
class Fact:
    name: str
    value: Value
    source: Source
    nodule: str | None = None  # its id or label; None for a fact about the patient
    time: dt.datetime | None = None  # when it was entered


def _fact(
    title: str, *, unit: str = "", within: tuple[float, float] | None = None, patient: bool = False
) -> Any:
    return field(default=None, metadata={"title": title, "unit": unit, "within": within, "patient": patient})


# The ranges only catch slips of unit or of typing; they are not clinical limits.
_LENGTH_MM = (0.5, 300)
_STIFFNESS_KPA = (0, 1000)


@dataclass(frozen=True)
class Facts:
    """What is known of one nodule and its patient. None means that nobody supplied the fact."""

    composition: v.Composition | None = _fact("Composition")
    echogenicity: v.Echogenicity | None = _fact("Echogenicity")
    shape: v.Shape | None = _fact("Shape")
    margin: v.Margin | None = _fact("Margin")
    echogenic_foci: frozenset[v.Focus] | None = _fact("Echogenic foci")

    site: v.Site | None = _fact("Site")
    pole: v.Pole | None = _fact("Pole")
    size_mm: float | None = _fact("Largest diameter", unit="mm", within=_LENGTH_MM)
    length_mm: float | None = _fact("Craniocaudal diameter", unit="mm", within=_LENGTH_MM)
    width_mm: float | None = _fact("Transverse diameter", unit="mm", within=_LENGTH_MM)
    depth_mm: float | None = _fact("Anteroposterior diameter", unit="mm", within=_LENGTH_MM)
    volume_ml: float | None = _fact("Volume", unit="mL", within=(0, 5000))

    halo: v.Halo | None = _fact("Halo")
    posterior_features: v.Posterior | None = _fact("Posterior features")
    contour: v.Contour | None = _fact("Contour")
    vascularity: v.Vascularity | None = _fact("Vascularity")
    microvascularity: v.Vascularity | None = _fact("Microvascularity")
    adler_grade: int | None = _fact("Adler grade", within=(0, 3))
    capsule_distance_mm: float | None = _fact("Distance to the capsule", unit="mm", within=(0, 100))
    echotexture: v.Texture | None = _fact("Echotexture")

    enhancement_direction: v.EnhancementDirection | None = _fact("Enhancement direction")
    enhancement_pattern: v.Texture | None = _fact("Enhancement pattern")
    enhancement_peak: v.EnhancementPeak | None = _fact("Peak enhancement")
    enhancement_ring: bool | None = _fact("Ring enhancement")

    emax_kpa: float | None = _fact("Emax", unit="kPa", within=_STIFFNESS_KPA)
    emean_kpa: float | None = _fact("Emean", unit="kPa", within=_STIFFNESS_KPA)
    emin_kpa: float | None = _fact("Emin", unit="kPa", within=_STIFFNESS_KPA)
    qbox_ratio: float | None = _fact("Q-box ratio", within=(0, 100))

    fdg_uptake: v.FdgUptake | None = _fact("FDG uptake")
    scintigraphy: v.Scintigraphy | None = _fact("Scintigraphy")
    earlier_cytology: v.Cytology | None = _fact("Earlier cytology")
    earlier_ablation: bool | None = _fact("Earlier ablation")

    age: float | None = _fact("Age", unit="years", within=(0, 130), patient=True)
    sex: v.Sex | None = _fact("Sex", patient=True)
    gland_echotexture: v.Texture | None = _fact("Gland echotexture", patient=True)
    levothyroxine: bool | None = _fact("On levothyroxine", patient=True)
    suspicious_nodes: bool | None = _fact("Suspicious nodes", patient=True)
    tsh: Lab | None = _fact("TSH", patient=True)
    ft3: Lab | None = _fact("FT3", patient=True)
    ft4: Lab | None = _fact("FT4", patient=True)
    anti_tpo: Lab | None = _fact("Anti-TPO", patient=True)
    anti_tg: Lab | None = _fact("Anti-Tg", patient=True)
    tg: Lab | None = _fact("Thyroglobulin", patient=True)
    trab: Lab | None = _fact("TRAb", patient=True)

    # The entry behind each value above, by name.
    entries: Mapping[str, Fact] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, entries: Iterable[Fact]) -> Self:
        """Keep, for each name, the entry of the highest source; among equals, the latest."""
        best = {entry.name: entry for entry in sorted(entries, key=_rank)}
        values: dict[str, Any] = {name: entry.value for name, entry in best.items()}
        return cls(**values, entries=best)

    @property
    def cystic(self) -> bool:
        """Known to be a pure cyst, on which no model here was trained."""
        anechoic = self.composition is None and self.echogenicity is v.Echogenicity.ANECHOIC
        return anechoic or self.composition is v.Composition.CYSTIC

    def missing(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if getattr(self, name) is None)


def _rank(entry: Fact) -> tuple[Source, dt.date, float]:
    taken = entry.value.taken if isinstance(entry.value, Lab) else None
    return entry.source, taken or dt.date.min, entry.time.timestamp() if entry.time else 0
