"""The administrator's commands, run in this process, and the laboratory's messages."""

import datetime as dt
import json
from threading import Event

from typer.testing import CliRunner

from tests.support.sending import Receiver
from thyrad.errors import InputError
from thyrad_service.cli.app import app
from thyrad_service.delivery.courier import Courier
from thyrad_service.settings.peers import Peer

TODAY = dt.date.today()


def thyrad(settings, *arguments, status=0, typed=None):
    """What the command prints, an error's message included. `settings` are named as in the TOML file."""
    if not isinstance(settings, dict):
        settings = settings.model_dump(mode="json", include={"data_dir", "database_url", "pacs"})
    environment = {
        f"THYRAD_{name.upper()}": json.dumps(value) if isinstance(value, list | dict) else str(value)
        for name, value in settings.items()
        if value is not None
    }
    result = CliRunner().invoke(app, list(map(str, arguments)), input=typed, env=environment)
    if result.exception and not isinstance(result.exception, InputError | SystemExit):
        raise result.exception
    output = result.output + (str(result.exception) if isinstance(result.exception, InputError) else "")
    assert result.exit_code == status, output
    return output


def deliver(store):
    """Empty the outbox into an archive, and return what it got."""
    with Receiver() as archive:
        Courier(store, "pacs", Peer(address=archive.address)).deliver(Event())
    return archive.received


def obx(
    value="0.05",
    *,
    code="3016-3^TSH^LN",
    kind="NM",
    unit="mIU/L",
    range="0.4-4.0",
    flag="",
    status="F",
    at="",
):
    return f"OBX|1|{kind}|{code}||{value}|{unit}|{range}|{flag}|||{status}|||{at}"


def oru(
    *segments, patient="P1^^^HOSPITAL^MR", order="L1", day=TODAY, status="F", charset="", encoding="utf-8"
):
    lines = (
        f"MSH|^~\\&|LIS|LAB|THYRAD|RAD|20260302101500||ORU^R01|M42|P|2.5.1||||||{charset}",
        f"PID|1||{patient}||M\N{LATIN SMALL LETTER U WITH DIAERESIS}ller^Secret",
        f"OBR|1||{order}|TFT^Thyroid function^L|||{day:%Y%m%d}0830{'|' * 18}{status}",
        *segments,
    )
    return "\r".join(lines).encode(encoding)
