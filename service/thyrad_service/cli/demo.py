from typing import Annotated

import typer


def demo(
    leave: Annotated[
        bool, typer.Option("--exit", help="Stop once the reports are back, instead of serving the web page.")
    ] = False,
    train: Annotated[
        bool,
        typer.Option("--train", help="Train the five published models on phantoms, and score with them."),
    ] = False,
) -> None:
    """Send phantom studies to a temporary service, and show the reports that come back."""
    from thyrad_service.demo.tour import tour

    tour(train=train, stay=not leave)
