"""A forecast of the Bethesda category, by Bayes' rule from published risks and counts.

It assumes that cytology depends on the images only through the true diagnosis.
"""

from collections.abc import Mapping

from thyrad.codes import private
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import Origin, Outcome, Probabilities, Result, Scored
from thyrad.roles import Guideline, Malignancy
from thyrad.wording import percent

# Risks of malignancy: Bethesda 2023 (doi 10.1016/j.jasc.2023.05.005). Counts: 3,408 aspirates, pooled from
# doi 10.1186/s13044-021-00093-2 and doi 10.5306/wjco.v8.i2.151.
TABLE = (
    ("I", "nondiagnostic", 0.13, 214),
    ("II", "benign", 0.04, 2580),
    ("III", "atypia", 0.22, 227),
    ("IV", "follicular neoplasm", 0.30, 156),
    ("V", "suspicious", 0.74, 54),
    ("VI", "malignant", 0.97, 177),
)
OUTCOMES = {
    key: Outcome(key, private(f"BETHESDA_{key}", f"Bethesda {key}, {name}")) for key, name, _, _ in TABLE
}
RISKS = {key: risk for key, _, risk, _ in TABLE}
COUNTS = {key: count for key, _, _, count in TABLE}


class BethesdaForecast(Plugin):
    name = "bethesda_forecast"
    title = "Bethesda forecast"
    version = "1"
    consumes = (Guideline, Malignancy)
    precedence = 40

    def score(self, case: Case) -> Result:
        if case.facts.cystic:
            raise CannotScore("The nodule is cystic.")
        guideline, model = case.role(Guideline), case.role(Malignancy)
        prevalence = None
        if guideline and guideline.level:
            risk, note = (
                guideline.level.risk,
                f"The average for {guideline.level.name}, not this nodule's own.",
            )
        elif model:
            prevalence = case.options.prevalence
            risk = model.probability(prevalence)
            note = f"From the model's {percent(risk)} probability of malignancy."
        else:
            needs = guideline.missing if guideline else ()
            raise CannotScore("Needs a TI-RADS level or a probability of malignancy.", *needs)

        site_counts = case.options.plugin_options.get(self.name, {}).get("counts")
        chances = forecast(risk, COUNTS if site_counts is None else _checked(site_counts))
        return Scored(
            origin=Origin.DERIVED if site_counts is None else Origin.SITE,
            probabilities=Probabilities(
                {OUTCOMES[k]: p for k, p in chances.items()}, prevalence, forecast=True
            ),
            notes=(note,),
        )


def forecast(risk: float, counts: Mapping[str, float]) -> dict[str, float]:
    """Mix P(category | malignant) and P(category | benign) by the nodule's risk."""
    malignant = {key: counts[key] * RISKS[key] for key in RISKS}
    benign = {key: counts[key] - malignant[key] for key in RISKS}
    return {
        key: risk * malignant[key] / sum(malignant.values()) + (1 - risk) * benign[key] / sum(benign.values())
        for key in RISKS
    }


def _checked(counts: object) -> Mapping[str, float]:
    if isinstance(counts, Mapping):
        by_category = {
            str(key).upper(): n for key, n in counts.items() if isinstance(n, int | float) and n > 0
        }
        if by_category.keys() == RISKS.keys():
            return by_category
    raise CannotScore("The site's `counts` option needs a positive count for each of I to VI.")
