"""What the action may look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from thyrad.facts import Facts
from thyrad.facts.vocabulary import FdgUptake
from thyrad.results import Opinion
from thyrad.roles import CytologyForecast, Guideline, Malignancy, Role
from thyrad.size import Size, size_of
from thyrad.study import Nodule
from thyrad.views import ViewKind


@dataclass(frozen=True)
class Evidence:
    nodule: Nodule
    guideline: Guideline | None = None
    malignancy: Malignancy | None = None
    cytology: CytologyForecast | None = None
    providers: Mapping[type[Role], str] = field(default_factory=dict)  # the plugin behind each of the three
    opinions: Mapping[str, Opinion] = field(default_factory=dict)  # by the plugin's title

    @property
    def facts(self) -> Facts:
        return self.nodule.facts

    @property
    def size(self) -> Size | None:
        return size_of(self.nodule)

    @property
    def focal_uptake(self) -> bool:
        return self.facts.fdg_uptake is FdgUptake.FOCAL

    @property
    def unknown_tracer(self) -> bool:
        return any(view.tracer is None for view in self.nodule.views_of(ViewKind.PET))

    @property
    def pet_only(self) -> bool:
        """Seen on PET, with no ultrasound view or descriptor to confirm it."""
        facts, kinds = self.facts, {view.kind for view in self.nodule.views}
        if facts.composition or facts.echogenicity or facts.shape or facts.margin or facts.echogenic_foci:
            return False
        return kinds == {ViewKind.PET} or (not kinds and self.focal_uptake and self.size is None)
