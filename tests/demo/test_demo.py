import os
import re
import signal
import socket
import subprocess
import sys

import requests

from tests.support.servers import children, is_running


def test_the_demo_prints_its_reports_serves_its_page_and_leaves_nothing_behind(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        users_settings = {
            "THYRAD_DATA_DIR": str(tmp_path / "real"),
            "THYRAD_DATABASE_URL": f"sqlite:///{tmp_path / 'real.db'}",
            "THYRAD_DICOM_PORT": str(taken.getsockname()[1]),
            "THYRAD_HTTP_PORT": str(taken.getsockname()[1]),
        }
        demo = subprocess.Popen(
            [sys.executable, "-m", "thyrad_service", "demo"],
            env=os.environ | users_settings | {"TMPDIR": str(tmp_path), "COLUMNS": "200"},
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        try:
            printed = ""
            while "Ctrl-C" not in printed and (line := demo.stdout.readline()):
                printed += line
            for words in ("TR5", "No FNA or follow-up", "Radionuclide scan", "SUVmax 8.00", "(provisional)"):
                assert words in printed
            assert len(re.findall(r"bmode_malignancy +benign \S+, malignant", printed)) == 6

            link = re.search(r"(http://127\.0\.0\.1:\d+)/\S+", printed)
            assert requests.get(f"{link[1]}/readyz", timeout=60).ok
            assert requests.get(f"{link[1]}/api/studies", timeout=60).status_code == 401
            parts = [pid for service in children(demo.pid) for pid in (service, *children(service))]
        finally:
            demo.send_signal(signal.SIGTERM)
            demo.communicate(timeout=120)
    assert demo.returncode == 0
    assert len(parts) > 3
    assert not any(map(is_running, parts))
    assert list(tmp_path.iterdir()) == []
