"""One study's nodules as a plugin's inputs, through the code that scores."""

import datetime as dt
import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel, ConfigDict

from thyrad.action import Evidence
from thyrad.action.guideline import by_guideline
from thyrad.assess import case_for, require_inputs
from thyrad.assessment import ActionCode
from thyrad.errors import InputError
from thyrad.facts import FIELDS, Fact, Facts, Source, text
from thyrad.facts.attach import find_nodule
from thyrad.facts.table import Row
from thyrad.imaging import Instance
from thyrad.models import ModelFile
from thyrad.models.inputs import features_used, known_facts
from thyrad.plugin import CannotScore, Case
from thyrad.roles import Guideline
from thyrad.study import Nodule, Study
from thyrad.views import ViewKind
from thyrad_service.batch import table_study
from thyrad_service.pipeline import Edits, Scorer, load_study
from thyrad_service.settings import Settings
from thyrad_service.training.readers import OUTLINES

log = logging.getLogger(__name__)

NO_NODULE = "The study has no usable outline of a nodule."

Outlines = Mapping[str, Sequence[Instance]]  # by reading: "second_reader" or "repeat"


class NoduleReading(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    label: str = ""
    refusal: str = ""  # why there are no inputs
    detail: str = ""
    failed: bool = False  # a fault, which another run might not repeat
    inputs: dict[str, float] = {}
    again: dict[str, dict[str, float]] = {}  # by reading, the inputs on its outlines
    facts: dict[str, str] = {}
    level: str | None = None
    guideline_fna: bool | None = None
    pictures: str = ""  # a digest of the outlined pixels, which no anonymiser changes

    def parsed_facts(self) -> Facts:
        return Facts.of(
            Fact(name, text.parse(name, value), Source.READER) for name, value in self.facts.items()
        )


class StudyReading(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    nodules: list[NoduleReading]
    of_rows: list[int]  # for each of the study's rows, its place in `nodules`
    date: dt.date | None = None
    phantom: bool = False
    skipped: str = ""  # what the reader of the study could not use


class Extractor:
    def __init__(self, settings: Settings, plugin: str, model: ModelFile | None, all_segments: bool) -> None:
        scorer = Scorer(settings)
        self.plugin, self.model, self.all_segments = scorer.registry.get(plugin), model, all_segments
        self.options, self.plugins = scorer.options, scorer.registry.plugins
        informants = {p.name for p in self.plugins if set(p.provides) & {Guideline, *self.plugin.consumes}}
        self.models = {name: active for name, active in scorer.models().items() if name in informants}

    def read(self, instances: Sequence[Instance], rows: Sequence[Row], again: Outlines) -> StudyReading:
        """The nodules that the rows name; with no rows, every nodule."""
        if instances:
            edits = Edits(facts=[fact for row in rows for fact in row.facts])
            study = load_study(instances, edits, self.options, self.all_segments)
        else:
            study = table_study(rows, self.options)
        images = [instance for instance in instances if instance.kind not in OUTLINES]
        redrawn = {
            reading: load_study([*images, *outlines], Edits(), self.options, self.all_segments)
            for reading, outlines in again.items()
        }
        places, unmatched = _places(study, rows)
        nodules = [
            self._guarded(nodule, study, redrawn)
            if place in places or not rows
            else NoduleReading(label=nodule.label, refusal="No row of the table names the nodule.")
            for place, nodule in enumerate(study.nodules)
        ]
        skipped = "; ".join(f"{item.label}: {item.reason}" for item in study.skipped)
        return StudyReading(
            nodules=nodules + unmatched,
            of_rows=places,
            date=study.date,
            phantom=study.phantom,
            skipped=skipped,
        )

    def _guarded(self, nodule: Nodule, study: Study, redrawn: Mapping[str, Study]) -> NoduleReading:
        try:
            return self._nodule(nodule, study, redrawn)
        except CannotScore as cause:
            return NoduleReading(label=nodule.label, refusal=str(cause))
        except InputError as cause:
            return NoduleReading(
                label=nodule.label, refusal="The nodule cannot be measured.", detail=str(cause)
            )
        except Exception as error:  # one nodule must not end a run of hundreds
            log.exception("The plugin %s failed on nodule %s", self.plugin.name, nodule.id)
            return NoduleReading(
                label=nodule.label, refusal=f"The plugin failed ({type(error).__name__}).", failed=True
            )

    def _nodule(self, nodule: Nodule, study: Study, redrawn: Mapping[str, Study]) -> NoduleReading:
        require_inputs(self.plugin, nodule)
        case = replace(
            case_for(self.plugin, nodule, self.plugins, self.models, self.options), model=self.model
        )
        inputs = self.plugin.inputs(case)
        facts, guideline = known_facts(case), case.role(Guideline)
        known = {name: getattr(facts, name) for name in FIELDS}
        reading = NoduleReading(
            label=nodule.label,
            inputs=inputs,
            again={reading: self._again(case, study, other) for reading, other in redrawn.items()},
            facts={name: text.spell(name, value) for name, value in known.items() if value is not None},
            level=guideline.level.name if guideline and guideline.level else None,
            guideline_fna=_advises_fna(replace(nodule, facts=facts), guideline),
            pictures=_pictures(
                nodule,
                [kind for kind in ViewKind if kind in self.plugin.views or features_used(inputs, kind)],
            ),
        )
        reading.parsed_facts()  # refuses an impossible size, as a wrong calibration gives
        return reading

    def _again(self, case: Case, study: Study, other: Study) -> dict[str, float]:
        """The inputs on another reading's outlines, but for those of views that it did not outline."""
        alone = len(study.nodules) == len(other.nodules) == 1
        try:
            twin = find_nodule(other, None if alone else case.nodule.label)
            kinds = {view.kind for view in twin.views}
            borrowed = tuple(view for view in case.nodule.views if view.kind not in kinds)
            nodule = replace(case.nodule, views=twin.views + borrowed)
            inputs = self.plugin.inputs(Case(nodule, case.options, case.model, case.roles))
        except (CannotScore, InputError):
            return {}
        prefixes = tuple(f"{view.kind}:" for view in borrowed)
        return {name: value for name, value in inputs.items() if not name.startswith(prefixes)}


def _pictures(nodule: Nodule, kinds: Sequence[ViewKind]) -> str:
    pixels = sorted(view.pixels[view.mask].tobytes() for view in nodule.views if view.kind in kinds)
    return hashlib.sha256(b"".join(pixels)).hexdigest() if pixels else ""


def _places(study: Study, rows: Sequence[Row]) -> tuple[list[int], list[NoduleReading]]:
    """Each row's place among the study's nodules, or after them among the refusals of rows that name none."""
    ids = [nodule.id for nodule in study.nodules]
    outlined = any(nodule.views for nodule in study.nodules)
    places: list[int] = []
    unmatched: list[NoduleReading] = []
    for row in rows:
        try:
            places.append(
                ids.index(find_nodule(study, row.nodule or ("" if outlined else f"Row {row.number}")).id)
            )
        except InputError as error:
            cause = "The row does not name one nodule of its study." if ids else NO_NODULE
            places.append(len(ids) + len(unmatched))
            unmatched.append(NoduleReading(refusal=cause, detail=str(error) if ids else ""))
    return places, unmatched


def _advises_fna(nodule: Nodule, guideline: Guideline | None) -> bool | None:
    advice = by_guideline(Evidence(nodule, guideline, providers={Guideline: ""})).code
    return None if advice is ActionCode.INCOMPLETE else advice is ActionCode.FNA
