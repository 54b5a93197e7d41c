"""What `thyrad demo` does, step by step."""

import signal
import webbrowser

from rich.console import Console

from thyrad_service.console import print_assessment
from thyrad_service.demo.running import DemoService, running_service
from thyrad_service.demo.studies import examples
from thyrad_service.web.accounts import demo_link


def tour(*, train: bool, stay: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    console = Console(highlight=False)
    console.print("Starting thyrad and a small PACS. The first run compiles the feature engine.")
    with running_service() as service:
        if train:
            from thyrad_service.demo.training import train_and_score

            train_and_score(service, console)
            page = "/"
        else:
            page = f"/studies/{_send_examples(service, console)}"
        console.print("These are phantoms: the results say nothing about patients.")
        if stay:
            _serve(service, console, page)


def _send_examples(service: DemoService, console: Console) -> str:
    """Returns the last study's UID."""
    with console.status("Starting"):
        studies = examples()
        service.wait_until_ready()
    console.print(f"Sending {len(studies)} phantom studies over DICOM. These are the SRs that come back.\n")
    for study in studies:
        with console.status(study.title):
            service.send(study.objects)
            assessment = service.assessment(study.study_uid)
        console.rule(study.title, align="left")
        print_assessment(assessment, console)
    return studies[-1].study_uid


def _serve(service: DemoService, console: Console, page: str) -> None:
    link, settings = demo_link(service.store, page), service.settings
    try:
        console.print(
            f"\nThe service takes studies at {settings.ae_title}@{settings.dicom_host}:{settings.dicom_port}."
        )
        console.print(f"This link logs you in to its pages:\n\n    {link}\n", soft_wrap=True, markup=False)
        console.print("Ctrl-C stops the demo and deletes its data.")
        if console.is_terminal:
            webbrowser.open(link)
        service.serve_forever()
    except KeyboardInterrupt:
        console.print("Stopping.")
