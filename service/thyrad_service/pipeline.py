"""From DICOM objects to an assessment: the one path that `score`, the workers and training share."""

import datetime as dt
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from thyrad.assess import Models, assess
from thyrad.assessment import Assessment
from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.facts import Fact
from thyrad.facts.attach import attach
from thyrad.imaging import Instance, ObjectKind, read_study
from thyrad.models import ModelError, ModelFile, Shelf
from thyrad.options import Options
from thyrad.registry import discover
from thyrad.study import EarlierFocus, SkipKind, Skipped, Study
from thyrad.views import ViewKind
from thyrad_service.settings import Settings

if TYPE_CHECKING:
    from thyrad_sr import Annotations

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edits:
    """What is known of a study besides its DICOM objects."""

    facts: Sequence[Fact] = ()
    drawings: Sequence[Drawing] = ()
    nodule_ids: Mapping[str, str] = field(default_factory=dict)  # by view key
    view_kinds: Mapping[str, ViewKind] = field(default_factory=dict)  # by view key
    earlier_foci: Sequence[EarlierFocus] = ()
    received: Mapping[str, dt.datetime] = field(default_factory=dict)  # by SOP Instance UID


def load_study(
    instances: Sequence[Instance],
    edits: Edits = Edits(),
    options: Options = Options(),
    all_segments: bool = False,
    whole_series: bool = False,
) -> Study:
    """Read one study's images, regions and reports. What cannot be used is listed in `Study.skipped`."""
    reports, skipped = _read_reports(instances)
    study = read_study(
        instances,
        drawings=[*(drawing for report in reports for drawing in report.drawings), *edits.drawings],
        nodule_ids=edits.nodule_ids,
        view_kinds=edits.view_kinds,
        received=edits.received,
        all_segments=all_segments,
        whole_series=whole_series,
    )
    facts: list[Fact] = []
    for report in reports:
        found, unused = report.facts_for(study)
        facts += found
        skipped += unused
    study = replace(study, skipped=(*study.skipped, *skipped), earlier_foci=tuple(edits.earlier_foci))
    return attach(study, [*facts, *edits.facts], options)


class Scorer:
    """The installed plugins, with whichever models are active at the time of each call."""

    def __init__(self, settings: Settings) -> None:
        self.options = settings.options
        self.registry = discover(settings.disabled_plugins)
        self.shelf = Shelf(settings.data_dir / "models")
        for name, reason in self.registry.unavailable.items():
            log.error("The plugin %s is unavailable: %s", name, reason)

    def assess(self, study: Study) -> Assessment:
        return assess(study, self.registry.plugins, self.models(), self.options)

    def models(self) -> Models:
        models: dict[str, ModelFile | ModelError] = {}
        for plugin in self.registry.plugins:
            try:
                if model := self.shelf.active(plugin):
                    models[plugin.name] = model
            except ModelError as error:
                models[plugin.name] = error
        return models

    def warm(self) -> None:
        self.models()
        for plugin in self.registry.plugins:
            try:
                plugin.warm()
            except Exception:  # it will fail again, and say so, on each nodule
                log.exception("The plugin %s failed to warm up", plugin.name)


def _read_reports(instances: Sequence[Instance]) -> "tuple[list[Annotations], list[Skipped]]":
    """What the study's SRs say, oldest first, but for those that a later one replaces."""
    reports, skipped = {}, []
    for instance in instances:
        if instance.kind is ObjectKind.REPORT:
            from thyrad_sr import read_annotations

            try:
                _check_patient(instance, instances)
                reports[instance.sop_instance_uid] = read_annotations(instance.dataset())
            except InputError as error:
                skipped.append(
                    Skipped(SkipKind.REFUSED, "Structured Report", str(error), instance.sop_instance_uid)
                )
    replaced = {uid for report in reports.values() for uid in report.replaces}
    current = sorted(
        (reports[uid] for uid in sorted(reports.keys() - replaced)), key=lambda report: report.time
    )
    return current, skipped + [item for report in current for item in report.skipped]


def _check_patient(report: Instance, instances: Sequence[Instance]) -> None:
    images = (each for each in instances if each.kind in (ObjectKind.ULTRASOUND, ObjectKind.PET))
    if conflict := next(filter(None, map(report.identity_conflict, images)), None):
        raise InputError(f"it and the study's images name different patients: they differ in {conflict}")
