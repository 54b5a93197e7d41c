"""Dividing a cohort. All of one patient's nodules always fall on the same side."""

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.learning.cohort import Cohort
from thyrad.learning.predictions import Indices

Mask = NDArray[np.bool_]


def folds(cohort: Cohort, truth: Indices, count: int, seed: int) -> list[Mask]:
    """For each fold, the nodules that it holds out."""
    places = _places(cohort, truth, seed)
    return [places % count == fold for fold in range(min(count, int(places.max()) + 1))]


def at_random(cohort: Cohort, truth: Indices, share: float, seed: int) -> Mask:
    """A share of the patients, with the outcomes in their proportions."""
    places = _places(cohort, truth, seed)
    held: Mask = np.round((places + 1) * share) > np.round(places * share)
    return held


def latest(cohort: Cohort, share: float) -> Mask:
    """The share of the patients who came last, each counted from their first study."""
    first: dict[str, int] = {}
    for member in cohort.members:
        if member.date is None:
            raise InputError("a split by date needs every nodule's date; give them, or split by patient")
        day = member.date.toordinal()
        first[member.patient] = min(day, first.get(member.patient, day))
    days = np.array([first[member.patient] for member in cohort.members])
    held: Mask = days > np.quantile(days, 1 - share, method="lower")
    return held


def _places(cohort: Cohort, truth: Indices, seed: int) -> Indices:
    """Each nodule's patient's place in a queue that is sorted by outcome, and otherwise shuffled.

    Dealing from this queue stratifies. A patient with several outcomes queues with the rarest.
    """
    patients, patient_of = np.unique([member.patient for member in cohort.members], return_inverse=True)
    rarity = np.bincount(truth).argsort(kind="stable").argsort()[truth]
    stratum = np.full(len(patients), rarity.max())
    np.minimum.at(stratum, patient_of, rarity)
    queue = np.lexsort((np.random.default_rng(seed).random(len(patients)), stratum))
    places: Indices = queue.argsort()[patient_of]
    return places
