"""Programs that we did not write, run on a report or a key image."""

import json
import os
import subprocess

from tests.support.outside import program

_JAVA_OPTIONS = "-Djdk.xml.xpathExprGrpLimit=0 -Djdk.xml.xpathExprOpLimit=0 -Djdk.xml.xpathTotalOpLimit=0"


def _run(name, *arguments, env=None):
    done = subprocess.run(
        [program(name), *map(str, arguments)], capture_output=True, text=True, errors="replace", env=env
    )
    return done.returncode, (done.stdout + done.stderr).splitlines()


def dciodvfy_errors(path):
    _, lines = _run("dciodvfy", path)
    assert lines, "dciodvfy names the kind of object that it has checked"
    return [line for line in lines if "Error" in line or "Abort" in line]


def dsrdump_errors(path):
    status, lines = _run("dsrdump", path)
    return [line for line in lines if line.startswith(("E:", "F:"))] or ([status] if status else [])


def pixelmed_errors(path):
    """This takes several seconds."""
    options = f"{_JAVA_OPTIONS} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    _, lines = _run("DicomSRValidator", path, env={**os.environ, "JAVA_TOOL_OPTIONS": options})
    assert "Found Root Template TID_1500 (MeasurementReport)" in lines, lines
    assert "Root Template Validation Complete" in lines, lines
    return [line for line in lines if line.startswith("Error")]


def dcmqi_groups(path):
    """The measurement groups, as dcmqi's tid1500reader gives them."""
    output = path.with_suffix(".json")
    status, lines = _run("tid1500reader", "--inputDICOM", path, "--outputMetadata", output)
    assert status == 0, lines
    return json.loads(output.read_text(encoding="utf-8"))["Measurements"]
