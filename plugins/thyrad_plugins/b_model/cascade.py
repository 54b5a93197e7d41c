"""The B-Model's three equations, and how they lead to one of four Bethesda groups."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from thyrad.models import ModelFile
from thyrad.models.arrays import Floats
from thyrad.models.file import Columns

GROUPS = ("II", "I/III", "IV", "V/VI")

# For each equation: its title, the groups below one half, and the groups from one half.
EQUATIONS = {
    "p1": ("P1: not II", ("II",), ("I/III", "IV", "V/VI")),
    "p2": ("P2: V/VI, if not II", ("I/III", "IV"), ("V/VI",)),
    "p3": ("P3: IV, if I, III or IV", ("I/III",), ("IV",)),
}
WITHOUT_LABS = "{}_without_labs"
THRESHOLD = 0.5


def versions(model: ModelFile, equation: str) -> list[str]:
    """The stages that can serve as an equation, the preferred one first."""
    return [stage for stage in (equation, WITHOUT_LABS.format(equation)) if stage in model.stages]


def chances(model: ModelFile, columns: Columns) -> dict[str, Floats]:
    """Each equation's probability, for each nodule by the first version whose inputs it has."""
    found = {}
    for equation in EQUATIONS:
        preferred, *others = (model.predict(columns, stage) for stage in versions(model, equation))
        logit = np.where(np.isnan(preferred), others[0], preferred) if others else preferred
        found[equation] = (1 + np.tanh(logit / 2)) / 2
    return found


def probabilities(p: Mapping[str, Floats]) -> Floats:
    """A column for each of GROUPS."""
    indeterminate = p["p1"] * (1 - p["p2"])
    columns = (1 - p["p1"], indeterminate * (1 - p["p3"]), indeterminate * p["p3"], p["p1"] * p["p2"])
    return np.column_stack(np.broadcast_arrays(*columns))


def assigned(p: Mapping[str, Floats]) -> NDArray[np.intp]:
    """The paper's rule, as an index into GROUPS: the first equation to decide has the last word."""
    decisions = {"II": p["p1"] < THRESHOLD, "V/VI": p["p2"] >= THRESHOLD, "IV": p["p3"] >= THRESHOLD}
    return np.select(list(decisions.values()), list(map(GROUPS.index, decisions)), GROUPS.index("I/III"))
