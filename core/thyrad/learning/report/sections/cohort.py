"""Who was studied."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from thyrad.facts import FIELDS, Field, Lab
from thyrad.learning.cohort import Member
from thyrad.learning.report import wording
from thyrad.learning.report.layout import Block, Paragraph, Row, Table
from thyrad.learning.report.validation import Validation
from thyrad.learning.statistics import GroupTest, Method, compare_counts, compare_values

Groups = dict[str, Sequence[Member]]

_MARKS = {
    Method.PEARSON: "\N{MODIFIER LETTER SMALL A}",
    Method.FISHER: "\N{MODIFIER LETTER SMALL B}",
    Method.STUDENT: "\N{MODIFIER LETTER SMALL C}",
    Method.ANOVA: "\N{MODIFIER LETTER SMALL C}",
    Method.MANN_WHITNEY: "\N{MODIFIER LETTER SMALL D}",
    Method.KRUSKAL_WALLIS: "\N{MODIFIER LETTER SMALL D}",
}


def blocks(v: Validation) -> Iterator[Block]:
    yield _flow(v)
    yield from map(Paragraph, v.notes)
    members = v.cohort.members
    by_outcome: Groups = {
        title: [member for member in members if member.outcome == outcome]
        for outcome, title in zip(v.held_out.outcomes, v.outcome_titles, strict=True)
    }
    yield from _characteristics("Characteristics of the nodules, by outcome", by_outcome)
    if len(v.sets) > 1:
        by_set: Groups = {title: each.cohort.members for title, each in v.sets.items()}
        yield from _characteristics("Characteristics of the training and test sets", by_set)


def _flow(v: Validation) -> Table:
    blank = [""] * (len(v.outcome_titles) + 2)
    rows = [Row(["In the table", str(len(v.cohort) + sum(v.left_out.values())), *blank])]
    rows += [
        Row([f"Left out. {cause}", str(count), *blank], indented=True) for cause, count in v.left_out.items()
    ]
    for title, each in v.sets.items():
        members = each.cohort.members
        counts = np.bincount(each.truth, minlength=len(each.outcomes))
        shares = [wording.share(int(count), len(members)) for count in counts]
        patients = len({member.patient for member in members})
        rows.append(Row([title, str(len(members)), str(patients), *shares, _period(members)]))
    head = ["", "Nodules", "Patients", *(f"{title},\nn (%)" for title in v.outcome_titles), "Period"]
    return Table("Nodules offered, left out and analysed", head, rows)


def _period(members: Sequence[Member]) -> str:
    dates = [member.date for member in members if member.date]
    return f"{min(dates):%b %Y} to\n{max(dates):%b %Y}" if dates else wording.UNDEFINED


def _characteristics(caption: str, groups: Groups) -> Iterator[Table]:
    groups = {title: members for title, members in groups.items() if members}
    rows: list[Row] = []
    methods: set[Method] = set()
    for field in sorted(FIELDS.values(), key=lambda field: field.name not in ("age", "sex", "size_mm")):
        values = [[getattr(member.facts, field.name) for member in members] for members in groups.values()]
        rows += _variable(field, values, methods)
    levels = [[member.level for member in members] for members in groups.values()]
    rows += _levels(
        "TI-RADS level", sorted({level for group in levels for level in group if level}), levels, methods
    )
    if rows:
        head = ["", *(f"{title}\n(n = {len(members)})" for title, members in groups.items()), "p"]
        tests = " ".join(
            f"{mark}{wording.capital(method)}." for method, mark in _MARKS.items() if method in methods
        )
        note = (
            "Values are n (%), mean \N{PLUS-MINUS SIGN} SD or median (quartiles), among the nodules for "
            f"which they were recorded. {tests}"
        )
        yield Table(caption, head, rows, note)


def _variable(field: Field, values: list[list[Any]], methods: set[Method]) -> list[Row]:
    if all(value is None for group in values for value in group):
        return []
    if field.kind in (float, Lab):
        return _numbers(field, values, methods)
    if field.several:
        return _several(field, values, methods)
    choices = field.choices or sorted({value for group in values for value in group} - {None})
    return _levels(field.title, choices, values, methods)


def _numbers(field: Field, values: list[list[Any]], methods: set[Method]) -> list[Row]:
    samples = [[v.value if isinstance(v, Lab) else v for v in group if v is not None] for group in values]
    test = compare_values(samples)
    by_mean = test.method in (Method.STUDENT, Method.ANOVA)
    title = f"{field.title}, {field.unit}" if field.unit else field.title
    return [
        Row([title, *(_spread(sample, by_mean) for sample in samples), _p(test, methods)]),
        *_gaps(values),
    ]


def _spread(sample: Sequence[float], by_mean: bool) -> str:
    if not sample:
        return wording.UNDEFINED
    if by_mean:
        mean, deviation = (wording.significant(float(x)) for x in (np.mean(sample), np.std(sample, ddof=1)))
        return f"{mean} \N{PLUS-MINUS SIGN} {deviation}"
    low, median, high = map(wording.significant, np.quantile(sample, (0.25, 0.5, 0.75)))
    return f"{median} ({wording.span(low, high)})"


def _levels(title: str, choices: Sequence[Any], values: list[list[Any]], methods: set[Method]) -> list[Row]:
    counts = {choice: [group.count(choice) for group in values] for choice in choices}
    seen = {choice: row for choice, row in counts.items() if any(row)}
    if not seen:
        return []
    rows = [Row([title, *[""] * len(values), _p(compare_counts(list(seen.values())), methods)])]
    return (
        rows
        + [_share_row(choice, row, _recorded(values), "") for choice, row in seen.items()]
        + _gaps(values)
    )


def _several(field: Field, values: list[list[Any]], methods: set[Method]) -> list[Row]:
    """A nodule may have more than one, so each is tested by itself."""
    rows, totals = [Row([field.title, *[""] * (len(values) + 1)])], _recorded(values)
    for choice in field.choices:
        counts = [sum(choice in (value or ()) for value in group) for group in values]
        if any(counts):
            test = compare_counts([counts, np.subtract(totals, counts).tolist()])
            rows.append(_share_row(choice, counts, totals, _p(test, methods)))
    return rows + _gaps(values)


def _share_row(choice: Any, counts: Sequence[int], totals: Sequence[int], p: str) -> Row:
    name = ("no", "yes")[choice] if isinstance(choice, bool) else str(choice).replace("_", " ")
    return Row([wording.capital(name), *map(wording.share, counts, totals), p], indented=True)


def _recorded(values: list[list[Any]]) -> list[int]:
    return [len(group) - group.count(None) for group in values]


def _gaps(values: list[list[Any]]) -> list[Row]:
    gaps = [group.count(None) for group in values]
    return [Row(["Not recorded", *map(str, gaps), ""], indented=True)] if any(gaps) else []


def _p(test: GroupTest, methods: set[Method]) -> str:
    methods.add(test.method)
    return wording.p_value(test.p) + _MARKS.get(test.method, "")
