"""Backward stepwise logistic regression."""

from thyrad.learning.logistic import Logistic
from thyrad.learning.selection import Sample, Step, targets
from thyrad.learning.traces import OddsRatios
from thyrad.models.terms import by_fact


def backward_stepwise(stay_under: float = 0.05) -> Step:
    """Drop the least significant input, by Wald's test, until all are. A descriptor's levels go together."""

    def step(sample: Sample) -> Sample:
        (truth,) = targets(sample.truth)
        names = list(sample.names)
        while True:
            fit = Logistic.fit(names, sample.cohort.table(names), truth)
            terms = by_fact(names).values()
            p, weakest = max((fit.wald_p(columns), columns) for columns in terms)
            if p < stay_under or len(terms) == 1:
                break
            names = [name for column, name in enumerate(names) if column not in weakest]
        ratios = OddsRatios({name: fit.odds_ratio(column) for column, name in enumerate(names)})
        note = "" if p < stay_under else "No input was significant, so the last one was kept."
        return sample.keeping(f"Backward stepwise, p < {stay_under:g}", names, ratios, note)

    return step
