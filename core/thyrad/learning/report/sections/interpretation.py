"""What drives the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from thyrad.learning.recipe import Exhibit
from thyrad.learning.report import explain
from thyrad.learning.report.charts import explanation
from thyrad.learning.report.layout import Block, Figure, Paragraph
from thyrad.learning.report.validation import Validation
from thyrad.learning.selection import standardised
from thyrad.models import words
from thyrad.models.arrays import Floats
from thyrad.models.terms import by_fact, fact_of, is_indicator

_MOST_INPUTS = 15
_MOST_NODULES = 120
_BACKGROUND_NODULES = 16
_MOST_CURVES = 6
_MOST_CLUSTERED = 2000  # the tree takes memory as the square of this
_MOST_MISFITS_NAMED = 100


@dataclass(frozen=True)
class _Probe:
    """The model and some held-out nodules. `players` are its inputs by falling influence."""

    predict: explain.Predict
    names: tuple[str, ...]
    rows: Floats
    players: Sequence[Sequence[int]]


def blocks(v: Validation) -> Iterator[Block]:
    wanted = {
        Exhibit.SHAP: _shap,
        Exhibit.PARTIAL_DEPENDENCE: _partial_dependence,
        Exhibit.HEAT_MAP: _heat_map,
    }
    if shown := [draw for exhibit, draw in wanted.items() if v.shows(exhibit)]:
        probe = _probe(v)
        for draw in shown:
            yield from draw(v, probe)


def _probe(v: Validation) -> _Probe:
    names, outcomes = v.model.inputs, v.held_out.outcomes[1:] if v.binary else v.held_out.outcomes

    def predict(rows: Floats) -> Floats:
        columns = dict(zip(names, rows.T, strict=True))
        if not v.model.outcomes:
            return v.model.predict(columns)[:, np.newaxis]
        return v.model.predict_probabilities(columns)[:, [v.model.outcomes.index(key) for key in outcomes]]

    rows, players = _some(v.held_out.cohort.table(names), _MOST_NODULES), list(by_fact(names).values())
    order = np.argsort(-explain.influence(predict, rows, players), kind="stable")
    return _Probe(predict, names, rows, [players[index] for index in order])


def _some(rows: Floats, most: int) -> Floats:
    return np.random.default_rng(0).permutation(rows)[:most]


def _shap(v: Validation, probe: _Probe) -> Iterator[Figure]:
    players, rest = list(probe.players[:_MOST_INPUTS]), probe.players[_MOST_INPUTS:]
    labels = [
        words.title(probe.names[p[0]]) if len(p) == 1 else words.title(probe.names[p[0]]).partition(":")[0]
        for p in players
    ]
    if rest:
        players.append([column for player in rest for column in player])
        labels.append(f"All other inputs ({len(players[-1])})")
    background = _some(next(iter(v.sets.values())).cohort.table(probe.names), _BACKGROUND_NODULES)
    effects = explain.shapley_values(probe.predict, probe.rows, background, players)
    sizes = np.abs(effects).mean(axis=(0, 1))
    order = sorted(range(len(players)), key=lambda index: (index == _MOST_INPUTS, -sizes[index]))
    values = np.column_stack(
        [probe.rows[:, p[0]] if len(p) == 1 else np.full(len(probe.rows), np.nan) for p in players]
    )
    titles = [""] if len(effects) == 1 else v.outcome_titles
    source = explanation.shap(
        dict(zip(titles, effects[:, :, order], strict=True)), values[:, order], [labels[i] for i in order]
    )
    moved = f"the {v.quantity} of {'being ' + v.outcome_titles[1].lower() if v.binary else 'each outcome'}"
    note = (
        f"Each dot is one of {len(probe.rows)} nodules, placed by how far that input moved {moved} from its "
        f"mean over {len(background)} reference nodules. Inputs are ordered by their mean absolute effect; "
        "a row that joins several is dark grey."
    )
    yield Figure(f"SHAP values {v.where}", source, note)


def _partial_dependence(v: Validation, probe: _Probe) -> Iterator[Figure]:
    """Of the model's measured facts, such as stiffness; lacking any, of its most influential numbers."""
    numbers = [
        p[0] for p in probe.players if not is_indicator(probe.names[p[0]]) and np.ptp(probe.rows[:, p[0]]) > 0
    ]
    columns = [column for column in numbers if fact_of(probe.names[column])] or numbers[:4]
    curves = {
        words.title(probe.names[c]): (
            *explain.partial_dependence(probe.predict, probe.rows, c),
            probe.rows[:, c],
        )
        for c in columns[:_MOST_CURVES]
    }
    if curves:
        note = "The mean prediction when that input alone is set to each value. The ticks mark its deciles."
        yield Figure(
            f"Partial dependence {v.where}",
            explanation.partial_dependence(curves, v.outcome_titles[v.binary :]),
            note,
        )


def _heat_map(v: Validation, probe: _Probe) -> Iterator[Block]:
    """Of what a reader records; lacking that, of the model's most influential inputs."""
    columns = v.cohort.columns
    facts = [name for name in columns if fact_of(name) and np.ptp(columns[name]) > 0]
    names = facts if len(facts) > 1 else [probe.names[c] for p in probe.players[:_MOST_INPUTS] for c in p]
    if len(names) < 2:
        return
    rows = np.sort(np.random.default_rng(0).permutation(len(v.cohort))[:_MOST_CLUSTERED])
    scores, truth = standardised(v.cohort.table(names)[rows]), v.truth[rows]
    tree = hierarchy.linkage(scores, "ward")
    misfits = explain.misfits(tree, truth)
    source = explanation.heat_map(
        scores, list(map(words.title, names)), tree, truth, v.outcome_titles, misfits
    )
    note = (
        f"Each column is one of {len(rows)} nodules. Ward's method on Euclidean distances, without the "
        f"outcomes. With the tree cut into one cluster for each outcome, the {misfits.sum()} misfits lie "
        "outside their outcome's cluster."
    )
    yield Figure("Clustered heat map", source, note)
    for index, title in enumerate(v.outcome_titles):
        labels = sorted(
            (v.cohort.members[row].label for row in rows[misfits & (truth == index)]),
            key=lambda s: (len(s), s),
        )
        if any(labels):
            more = (
                f" and {len(labels) - _MOST_MISFITS_NAMED} more" if len(labels) > _MOST_MISFITS_NAMED else ""
            )
            yield Paragraph(
                f"{title} misfits, by row of the table: {', '.join(labels[:_MOST_MISFITS_NAMED])}{more}."
            )
