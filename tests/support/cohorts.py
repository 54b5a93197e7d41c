"""Cohorts for the five recipes: simulated inputs with a planted signal, and real B-mode nodules."""

import csv
import dataclasses
import datetime as dt

import numpy as np
from PIL import Image
from scipy.special import expit

from tests.support.nodules import view
from thyrad.facts import ANALYTES, FIELDS, Facts, Lab
from thyrad.learning import Cohort, Member
from thyrad.models.terms import fact_inputs, fact_of
from thyrad.views import ViewKind


def random_facts(rng, names, **fixed):
    """A value, unrelated to anything, for each fact behind these inputs."""
    values = {}
    for name in dict.fromkeys(filter(None, map(fact_of, names))):
        field = FIELDS[name]
        choices = [c for c in field.choices if c not in ("cystic", "anechoic", "spongiform", "other")]
        if choices:
            choice = choices[rng.integers(len(choices))]
            values[name] = frozenset([choice]) if field.several else choice
        elif name in ANALYTES:
            values[name] = Lab(float(rng.lognormal(1, 1)), 0.4, 4.0)
        elif field.kind is float:
            values[name] = float(rng.uniform(20, 80) if name == "age" else rng.uniform(2, 30))
        else:
            values[name] = field.kind(rng.integers(4 if field.kind is int else 2))
    return Facts(**values | fixed)


def simulated(outcomes, count, *, features=(), descriptors=(), planted=(), shift=2.0, seed=0):
    """The planted features are raised by the later outcomes in turn. Features come in correlated tens."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(count) % len(outcomes))
    shared = rng.normal(size=(count, len(features) // 10 + 1)).repeat(10, axis=1)[:, : len(features)]
    table = 0.7 * shared + 0.7 * rng.normal(size=shared.shape)
    for index, name in enumerate(planted):
        table[:, features.index(name)] += shift * (truth == 1 + index % (len(outcomes) - 1))
    table = table * rng.lognormal(0, 3, len(features)) + rng.normal(size=len(features))
    members = []
    for row in range(count):
        facts = random_facts(rng, descriptors)
        inputs = dict(zip(features, table[row].tolist(), strict=True)) | fact_inputs(facts, descriptors)
        members.append(Member(patient=f"p{row}", inputs=inputs, outcome=outcomes[truth[row]], facts=facts))
    return Cohort.of(members)


def cascade(equations, names, count, seed=0):
    """Bethesda groups drawn from three logistic equations, each an intercept and odds ratios by input."""
    rng = np.random.default_rng(seed)
    members = []
    for row in range(count):
        facts = random_facts(rng, names)
        inputs = fact_inputs(facts, names)
        p1, p2, p3 = (
            rng.random()
            < expit(intercept + sum(np.log(odds) * inputs[name] for name, odds in ratios.items()))
            for intercept, ratios in equations
        )
        group = "II" if not p1 else "V/VI" if p2 else "IV" if p3 else "I/III"
        date = dt.date(2020, 1, 1) + dt.timedelta(row // 2)
        members.append(Member(patient=f"p{row}", inputs=inputs, outcome=group, date=date, facts=facts))
    return Cohort.of(members)


def relabelled(cohort, outcomes):
    members = (dataclasses.replace(m, outcome=o) for m, o in zip(cohort.members, outcomes, strict=True))
    return Cohort(tuple(members), cohort.columns)


def shuffled(cohort, seed=0):
    return relabelled(cohort, np.random.default_rng(seed).permutation(cohort.outcomes).tolist())


def picture(pixels, mask, kind=ViewKind.BMODE, spacing_mm=(0.1, 0.1), **fields):
    blank = view(kind=kind, image=f"1.2.3.{list(ViewKind).index(kind)}", **fields)
    return dataclasses.replace(blank, pixels=pixels, mask=mask, spacing_mm=spacing_mm)


def tn5000(folder, count, seed=0):
    """Nodules of the `train` split, half of them benign, as (label, view of the ellipse in the box).

    The set has no pixel spacing, so every view is given a nominal 0.1 mm.
    """
    with (folder / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    np.random.default_rng(seed).shuffle(rows)
    for label in ("benign", "malignant"):
        for row in [row for row in rows if row["label"] == label][: count // 2]:
            pixels = np.asarray(Image.open(folder / row["image"]).convert("L"))
            left, top, right, bottom = (int(row[key]) for key in ("xmin", "ymin", "xmax", "ymax"))
            y, x = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
            across, down = (2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)
            yield label, picture(pixels, across**2 + down**2 <= 1)
