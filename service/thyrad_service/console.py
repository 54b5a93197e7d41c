"""An assessment in a terminal. Everything is printed as `Text`, so that no label is read as markup."""

from rich.console import Console, Group
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from thyrad.assessment import AssessedNodule, Assessment
from thyrad.measurements import Quantity
from thyrad.results import NotScored, Scored
from thyrad.wording import percent

_MEASUREMENTS = {
    Quantity.MAX_DIAMETER_MM: "{:.1f} mm",
    Quantity.VOLUME_ML: "{:.2f} mL",
    Quantity.SUV_MAX: "SUVmax {:.2f}",
    Quantity.TIME_TO_PEAK_S: "peak at {:.1f} s",
}


def print_assessment(assessment: Assessment, console: Console | None = None) -> None:
    console = console or Console()
    names = filter(None, (assessment.accession, assessment.study_uid))
    console.print(plain_text(f"Study {' · '.join(names) or 'from the table'}", "bold"))
    for nodule in assessment.nodules:
        body = Group(_action(nodule), "", _results(nodule))
        console.print(Panel(body, title=_heading(nodule), title_align="left", border_style="dim"))
    for skipped in assessment.skipped:
        console.print(plain_text(f"  Not used: {skipped.label}: {skipped.reason}", "yellow"))
    if not assessment.nodules and not assessment.skipped:
        console.print("  No nodule is outlined in this study.")
    console.print()


def _heading(nodule: AssessedNodule) -> Text:
    known = nodule.measurements
    measured = [form.format(known[quantity]) for quantity, form in _MEASUREMENTS.items() if quantity in known]
    return plain_text(" · ".join(filter(None, (nodule.label, nodule.facts.site, *measured))), "bold not dim")


def _action(nodule: AssessedNodule) -> Text:
    action = nodule.action
    headline = action.code.headline + (" (provisional)" if action.provisional else "")
    notes = dict.fromkeys(note for view in nodule.views for note in view.notes)
    lines = [action.text, *(f"Second opinion. {opinion}" for opinion in action.second_opinions), *notes]
    return Text("\n").join([plain_text(headline, "bold cyan"), *map(plain_text, lines)])


def _results(nodule: AssessedNodule) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    for algorithm, result in sorted(nodule.results.items(), key=lambda item: isinstance(item[1], NotScored)):
        if isinstance(result, Scored):
            table.add_row(plain_text(algorithm.name), _scored(result))
        else:
            table.add_row(
                plain_text(algorithm.name), plain_text(result.reason), style="red" if result.failed else "dim"
            )
    return table


def _scored(result: Scored) -> Text:
    category = result.category
    parts = [f"{category.concept.meaning}: {category.value.code.meaning}"] if category else []
    if chances := result.probabilities:
        line = ", ".join(f"{outcome.key} {percent(p)}" for outcome, p in chances.values.items())
        parts.append(line + (f" at {percent(chances.prevalence)} prevalence" if chances.prevalence else ""))
    parts += [f"{score.concept.meaning} {score.value:.3g}" for score in result.scores]
    details = ["; ".join(driver.text for driver in result.drivers), result.out_of_range, *result.notes]
    first = plain_text("; ".join(parts)) + plain_text(f" [{result.origin}]", "dim")
    return Text("\n").join([first, *(plain_text(detail, "dim") for detail in details if detail)])


def plain_text(text: str, style: str = "") -> Text:
    """Control characters in a label would reach the terminal as commands."""
    return Text("".join(c if c.isprintable() else " " for c in text), style)
