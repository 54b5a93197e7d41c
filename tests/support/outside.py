"""Programs, libraries and data from outside the project. A test that lacks one skips, and says which."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("THYRAD_TEST_DATA", ROOT.parent / "shared" / "data"))


def data(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"the test data {name} is absent; set THYRAD_TEST_DATA")
    return path


def program(name):
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    # The environment's own folder comes last: pynetdicom puts a `storescu` there that is not DCMTK's.
    own = Path(sys.executable).parent
    folders = [f for f in os.get_exec_path() if Path(f) != own] + ["/usr/sbin", *postgres, own]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if found is None or (name.endswith(("scu", "scp")) and Path(found).parent == own):
        pytest.skip(f"{name} is not installed")
    return found
