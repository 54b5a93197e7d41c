import json

import pytest
from typer.testing import CliRunner

from thyrad_service.cli.app import app


@pytest.fixture
def thyrad(tmp_path, monkeypatch):
    """Runs a command in this test's folder, on its own data folder. With --json, gives what was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THYRAD_DATA_DIR", str(tmp_path / "data"))

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run
