"""What `train` and `evaluate` show in the terminal, and the list of nodules that they write."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from thyrad.learning import Predictions
from thyrad.learning.report import Validation, cautions, summary
from thyrad.models import ModelFile
from thyrad.tables import write_csv
from thyrad_service.console import plain_text
from thyrad_service.training.gather import Gathered
from thyrad_service.training.ledger import Item, LeftOut

Step = Callable[[str, int, int], None]  # a title, how much of it is done, and of how much

_NAMED_FOR_A_CAUSE = 8
_QUIET_S = 10
_UNTESTED = "There were no outcomes, so the model is untested here. `thyrad evaluate` tests it."


@dataclass(frozen=True)
class Finished:
    model: ModelFile
    validation: Validation | None  # None for a model made without outcomes
    gathered: Gathered
    files: Sequence[Path]


def print_finished(finished: Finished, as_json: bool) -> None:
    model, validation = finished.model, finished.validation
    files = {path.stem: str(path) for path in finished.files}
    nodules = len(finished.gathered.members)
    warnings = list(cautions(validation)) if validation else [_UNTESTED]
    if as_json:
        about = {
            "plugin": model.plugin,
            "id": model.id,
            "origin": model.origin,
            "description": model.description,
        }
        counts = {"nodules": nodules, "left_out": len(finished.gathered.left_out)}
        tested = {"auc": validation.held_out.auc} if validation else {}
        print(json.dumps(about | counts | tested | {"cautions": warnings, "files": files}))
        return
    lines = (
        summary(validation)
        if validation
        else [("Model", model.description), ("Cohort", f"{nodules} nodules.")]
    )
    say([f"{model.plugin} {model.id}"], "bold")
    say(f"  {term:<14}{text}" for term, text in [*lines, ("Files", ", ".join(files.values()))])
    say([*(validation.notes if validation else ()), *warnings], "yellow")


def say(lines: Iterable[str], style: str = "", *, stderr: bool = False) -> None:
    console = Console(stderr=stderr, soft_wrap=True)
    for line in lines:
        console.print(plain_text(line, style))


@contextmanager
def progress() -> Iterator[Step]:
    """Bars on a terminal; elsewhere, a line now and then, and one as each step ends."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    bars = Progress(*columns, console=console, disable=not console.is_terminal)
    tasks: dict[str, TaskID] = {}
    said = time.monotonic()

    def step(title: str, done: int, total: int) -> None:
        nonlocal said
        if title not in tasks:
            tasks[title] = bars.add_task(title, completed=done)
        bars.update(tasks[title], completed=done, total=total)
        if not console.is_terminal and (done == total or time.monotonic() > said + _QUIET_S):
            said = time.monotonic()
            say([f"{title}: {done}/{total}"], stderr=True)

    with bars:
        yield step


def left_out_lines(left_out: Sequence[LeftOut]) -> list[str]:
    by_cause = defaultdict(list)
    for entry in left_out:
        by_cause[entry.cause].append(entry)
    lines = []
    for cause, entries in by_cause.items():
        names = [_name(entry.item) for entry in entries[:_NAMED_FOR_A_CAUSE]]
        more = f" and {len(entries) - len(names)} more" if len(entries) > len(names) else ""
        detail = f" (the first: {entries[0].detail})" if entries[0].detail else ""
        lines.append(f"Left out {len(entries)}. {cause} {', '.join(names)}{more}{detail}")
    return lines


def write_nodules(path: Path, gathered: Gathered, sets: Mapping[str, Predictions]) -> None:
    """Every row, study and file: where it went, what the model said of it, or why it was left out."""
    columns: dict[str, None] = {}
    found = {}
    for name, predictions in sets.items():
        for member, scores, called in zip(
            predictions.cohort.members, predictions.scores, predictions.called, strict=True
        ):
            chances = {f"p_{key}": score for key, score in zip(predictions.outcomes, scores, strict=True)}
            numbers = chances if predictions.are_probabilities else {"score": scores[-1]}
            columns |= dict.fromkeys(numbers)
            found[member] = [
                name,
                member.outcome,
                predictions.outcomes[called],
                "",
                "",
                *map(float, numbers.values()),
            ]
    lines = []
    for member, provenance in gathered.members.items():
        cells = found.get(member, ["used", member.outcome, "", "", ""])
        cells[4] = provenance.detail
        lines.append((provenance.item, cells))
    lines += [(entry.item, ["left out", "", "", entry.cause, entry.detail]) for entry in gathered.left_out]
    lines.sort(key=lambda line: (line[0].row is None, line[0].row))
    header = [
        *(field.name for field in fields(Item)),
        "set",
        "outcome",
        "predicted",
        "reason",
        "detail",
        *columns,
    ]
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        write_csv(file, [header, *([*astuple(item), *cells] for item, cells in lines)])


def _name(item: Item) -> str:
    return f"row {item.row}" if item.row else item.file or f"study {item.study_uid}"
