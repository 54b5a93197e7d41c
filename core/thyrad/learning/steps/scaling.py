"""Steps that need no outcomes: scaling, and equations that are already known."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from thyrad.errors import InputError
from thyrad.learning.selection import Sample, Step, spread
from thyrad.models import Scale, Stage
from thyrad.models.arrays import Floats


def min_max(sample: Sample) -> Sample:
    table = sample.table
    return _scaled(sample, table.min(axis=0), np.ptp(table, axis=0))


def standardise(sample: Sample) -> Sample:
    table = sample.table
    return _scaled(sample, table.mean(axis=0), np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), 0))


def equation(name: str, stage: Stage, scaled_by: Step) -> Step:
    """Known weights, on inputs that are scaled afresh."""

    def step(sample: Sample) -> Sample:
        if absent := [each for each in stage.names if each not in sample.cohort.columns]:
            raise InputError(f"too many nodules lack {absent[0]}, which the equation needs")
        sample = scaled_by(dataclasses.replace(sample, names=stage.names))
        return sample.summarised_by(name, dataclasses.replace(stage, scaling=sample.scaling))

    return step


def fixed(stages: Mapping[str, Stage]) -> Step:
    """Another model's stages, just as they are."""

    def step(sample: Sample) -> Sample:
        for name, stage in stages.items():
            sample = sample.summarised_by(name, stage)
        return sample

    return step


def _scaled(sample: Sample, subtract: Floats, divide_by: Floats) -> Sample:
    scales = map(Scale, subtract.tolist(), spread(divide_by).tolist())
    return dataclasses.replace(sample, scaling=dict(zip(sample.names, scales, strict=True)))
