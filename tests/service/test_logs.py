import json
import subprocess
import sys

NOISY = """
import logging, threading, warnings
from thyrad_service import logs
logs.set_up("worker", "debug")
name = "Doe" + "^Jane"
logging.getLogger("thyrad_service.test").info("Counted %d", 3, extra={"study": 7})
logging.getLogger("pydicom").warning(f"Invalid value {name}")
warnings.warn(name)
thread = threading.Thread(target=lambda: {}[name])
thread.start(), thread.join()
raise ValueError(name)
"""


def test_libraries_warnings_and_exceptions_cannot_name_a_patient():
    log = subprocess.run([sys.executable, "-c", NOISY], capture_output=True, text=True, check=False).stderr
    own, library, warning, thread, uncaught = map(json.loads, log.splitlines())
    assert "Jane" not in log
    assert (own["event"], own["study"], own["part"]) == ("Counted 3", 7, "worker")
    assert library["logger"] == "pydicom"
    assert "UserWarning" in warning["event"]
    assert (thread["error"], uncaught["error"]) == ("KeyError", "ValueError")
    assert uncaught["frames"]
