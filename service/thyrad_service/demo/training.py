"""`thyrad demo --train`: train each published method on phantoms, then score a new one over DICOM."""

import shlex
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from thyrad.assessment import Assessment
from thyrad.results import Origin, Scored
from thyrad_service.cli.app import app
from thyrad_service.console import print_assessment
from thyrad_service.demo.findings import findings_report
from thyrad_service.demo.running import DemoError, DemoService
from thyrad_service.demo.training_cohorts import DESIGNS, NODULE, Design, phantom, write_cohort


def train_and_score(service: DemoService, console: Console) -> None:
    for design in DESIGNS.values():
        console.rule(design.plugin, align="left")
        train(design, service.folder / design.plugin, console)
    service.wait_until_ready()
    console.rule("A new phantom for each model, over DICOM", align="left")
    for design in DESIGNS.values():
        with console.status(design.plugin):
            assessment = score(design, service)
        print_assessment(_only(design.plugin, assessment), console)


def train(design: Design, folder: Path, console: Console) -> None:
    with console.status(f"Drawing {design.patients} phantom studies"):
        studies, table = write_cohort(design, folder)
    for command in (
        ["train", design.plugin, str(studies), "--facts", str(table), "--out", str(folder)],
        ["models", "activate", design.plugin],
    ):
        console.print(f"$ thyrad {shlex.join(command)}", style="dim", markup=False, soft_wrap=True)
        app(command, standalone_mode=False)


def score(design: Design, service: DemoService) -> Assessment:
    """Send a malignant phantom that was not in the cohort, with its facts in an SR."""
    new = phantom(design, len(design.outcomes) * (design.patients + 1) - 1)
    service.send([findings_report(new.objects[0], {NODULE: new.facts}), *new.objects])
    return service.assessment(new.exam.study_uid)


def _only(plugin: str, assessment: Assessment) -> Assessment:
    (nodule,) = assessment.nodules
    results = {algorithm: result for algorithm, result in nodule.results.items() if algorithm.name == plugin}
    if not any(isinstance(r, Scored) and r.origin is Origin.SYNTHETIC for r in results.values()):
        raise DemoError(f"the report has no result from the new {plugin} model: {list(results.values())}")
    return replace(assessment, nodules=(replace(nodule, results=results),))
