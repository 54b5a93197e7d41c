"""Which of a study's nodules an SR is speaking of."""

from dataclasses import dataclass

from thyrad.errors import InputError
from thyrad.facts import Fact
from thyrad.facts.attach import find_nodule
from thyrad.facts.vocabulary import Site
from thyrad.imaging.naming import Claim
from thyrad.study import Nodule, Study


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that an SR describes, with every name that it gives it."""

    uid: str = ""
    label: str = ""
    site: Site | None = None
    segments: frozenset[tuple[str, int | None]] = frozenset()  # a SEG's instance UID and a segment number
    claim: Claim = Claim.SILENT  # what its label and codes make of it
    facts: tuple[Fact, ...] = ()

    @property
    def is_nodule(self) -> bool:
        return self.claim in (Claim.THYROID_NODULE, Claim.NODULE)

    def nodule_in(self, study: Study) -> Nodule:
        """By tracking UID, else by segment, else by label. Raises InputError if none or several fit."""
        same_side = [n for n in study.nodules if not self.site or n.facts.site in (None, self.site)]
        for found in (
            [n for n in study.nodules if self.uid and self.uid in {n.id, *n.aliases}],
            [n for n in study.nodules if self.segments & _segments(n)],
        ):
            if len(found) == 1 and any(found[0] is n for n in same_side):
                return found[0]
            if len(found) == 1:
                raise InputError(f"its side, {self.site}, is not that of {found[0].label!r}")
        # A lobe or a node may be numbered as a nodule is, and what has no name may be reference tissue.
        by_label = self.label and (self.is_nodule or self.claim is Claim.SILENT)
        if not by_label and not (self.is_nodule and not self.segments):
            raise InputError("it names no nodule of this study")
        return find_nodule(Study(uid=study.uid, nodules=tuple(same_side)), self.label)


def _segments(nodule: Nodule) -> set[tuple[str, int | None]]:
    return {(v.segmentation.sop_instance_uid, v.segment_number) for v in nodule.views if v.segmentation}
