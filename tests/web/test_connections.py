"""Silent connections are dropped, and those that wait for an answer are not."""

import socket
import time

import pytest
import requests

from tests.support.servers import HOST
from thyrad_service import readiness

IDLE_S = 0.5
HALF_A_BODY = b"POST /api/session HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"


@pytest.fixture(scope="module")
def port(web_alone):
    with web_alone(idle_timeout_s=IDLE_S) as store:
        yield store.settings.http_port


@pytest.mark.parametrize("sent", [b"", b"GET / HTTP/1.1\r\nHo", HALF_A_BODY])
def test_a_connection_that_falls_silent_is_dropped(port, sent):
    with socket.create_connection((HOST, port), timeout=60) as connection:
        connection.sendall(sent)
        assert connection.recv(1) == b""


def test_a_slow_answer_still_arrives(port, monkeypatch):
    monkeypatch.setattr(readiness, "problems", lambda store: time.sleep(3 * IDLE_S) or [])
    assert requests.get(f"http://{HOST}:{port}/readyz", timeout=60).status_code == 200
