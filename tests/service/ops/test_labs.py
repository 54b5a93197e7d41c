import datetime as dt
import socket

import hl7
import pytest
from hl7.client import MLLPClient
from hypothesis import given
from hypothesis import strategies as st

from tests.support.administration import TODAY, obx, oru, thyrad
from tests.support.manual import blocks
from tests.support.sending import Authority, phantom_study
from tests.support.servers import HOST, Thyrad, free_port, is_listening
from thyrad.errors import InputError
from thyrad.facts.labs import Lab
from thyrad_service.labs.messages import Fault, Verdict, acknowledgement, read_header, read_segments
from thyrad_service.labs.results import read_results
from thyrad_service.labs.server import END, MAX_MESSAGE_BYTES, START, answer
from thyrad_service.settings import Settings, load_settings
from thyrad_service.store import Store
from thyrad_service.store.inputs import edits_of
from thyrad_service.store.tables import LabRow, ReportRow

MICRO = "\N{MICRO SIGN}"


def read(block, **settings):
    settings = Settings.model_construct(**settings)
    return read_results(read_segments(block, read_header(block), settings.hl7_encoding), settings)


def code_of(ack):
    return hl7.parse(ack.strip(START + END))["MSA.F1"]


def tell(bench, block):
    return code_of(answer(bench.store, block, HOST))


def labs_of(bench, study):
    with bench.store.read() as db:
        return [fact.value.value for fact in edits_of(db, study).facts]


@pytest.mark.parametrize(
    ("observation", "name", "lab"),
    [
        (obx(), "tsh", Lab(0.05, 0.4, 4, TODAY)),
        (obx("1,25", range="0,4 - 4,0 mIU/L", unit="m[IU]/L"), "tsh", Lab(1.25, 0.4, 4, TODAY)),
        (obx("<^0.01", kind="SN"), "tsh", Lab(0.01, 0.4, 4, TODAY, "<")),
        (obx("=^2.5", kind="SN", range="see note"), "tsh", Lab(2.5, None, None, TODAY)),
        (obx("<= 0.01", kind="ST", range=">0.3"), "tsh", Lab(0.01, 0.3, None, TODAY, "<")),
        (obx("100", flag=">", unit=f"^{MICRO}IU/mL"), "tsh", Lab(100, 0.4, 4, TODAY, ">")),
        (obx(at="202402291200+0100"), "tsh", Lab(0.05, 0.4, 4, dt.date(2024, 2, 29))),
        (obx("80", code="X^^L^8099-4^^LN", unit="kIU/L", range="<34"), "anti_tpo", Lab(80, None, 34, TODAY)),
    ],
)
def test_a_result_is_read_as_laboratories_write_it(observation, name, lab):
    (result,) = read(oru(observation)).results
    assert (result.name, result.lab, result.patients) == (name, lab, (("P1", "HOSPITAL"),))


def test_a_value_and_its_range_are_converted_together():
    (result,) = read(oru(obx("1", code="3024-7", unit="ng/dL", range="0.8-1.8"))).results
    assert (result.lab.value, result.lab.low) == pytest.approx((12.87, 10.30), abs=0.01)


@pytest.mark.parametrize(
    "ignored", [obx(status="P"), obx(code="2345-7^Glucose^LN"), obx(code="3016-3^Another test^99LOCAL")]
)
def test_other_tests_and_unverified_results_are_let_go(ignored):
    reading = read(oru(ignored))
    assert not reading.results and not reading.faults


@pytest.mark.parametrize(
    ("unusable", "cause"),
    [
        (obx("haemolysed", kind="ST"), "OBX-5 is not one number"),
        (obx("^1^:^100", kind="SN"), "OBX-5 is not one number"),
        (obx("1~2"), "OBX-5 is not one number"),
        (obx("1,250"), "ambiguous"),
        (obx("-1"), "not a possible concentration"),
        (obx(unit="mg/dL"), "cannot be given in"),
        (obx(at="2024"), "day of the sample"),
    ],
)
def test_an_unusable_result_is_named_and_the_others_are_kept(unusable, cause):
    reading = read(oru(unusable, obx("15", code="14920-3", unit="pmol/L", range="")))
    assert [result.name for result in reading.results] == ["ft4"]
    assert cause in str(*reading.faults)


def test_a_stimulation_test_gives_its_first_sample():
    series = (
        obx("14", at="202403010900"),
        obx("see note", kind="TX", at="20240301"),
        obx("1.1", at="202403010830"),
    )
    assert [result.lab.value for result in read(oru(*series)).results] == [1.1]


def test_only_ids_of_the_person_are_used_and_each_result_goes_to_its_own_patient():
    ids = "77^^^HOSPITAL^AN~5^^^HOSPITAL^PI~P1^^^HOSPITAL^MR~123^^^^SS~N9^^^&1.2.3&ISO^NH"
    second = "PID|2||P\\T\\2", "OBR|1||L2||||20240301", obx("2")
    first, other = read(oru(obx(), *second, patient=ids), hl7_issuers={"1.2.3": "NATIONAL"}).results
    assert first.patients == (("P1", "HOSPITAL"), ("N9", "NATIONAL"))
    assert (other.patients, other.lab.value) == ((("P&2", ""),), 2)


def test_character_sets_line_ends_and_delimiters_make_no_difference():
    observation = obx(unit=f"{MICRO}IU/mL")
    clean = read(oru(observation)).results
    assert clean
    assert read(oru(observation, charset="8859/1", encoding="latin-1")).results == clean
    assert read(oru(observation, encoding="cp1252"), hl7_encoding="cp1252").results == clean
    assert (
        read(oru(observation).replace(b"\r", b"\r\n").translate(bytes.maketrans(b"|^", b"!$"))).results
        == clean
    )
    assert read(oru(obx(), encoding="latin-1")).results == clean  # only the name is affected
    assert "hl7_encoding" in str(*read(oru(observation, encoding="latin-1")).faults)


@given(
    st.lists(
        st.tuples(st.integers(0, 250), st.integers(0, 30), st.text("|^~\\&\r.XMSH1", max_size=4)), max_size=5
    )
)
def test_a_damaged_message_always_gets_an_acknowledgement_that_names_nobody(edits):
    block, header = oru(obx(), patient="SECRET^^^HOSPITAL"), None
    for start, length, text in edits:
        block = block[:start] + text.encode() + block[start + length :]
    try:
        header = read_header(block)
        faults = read(block).faults
    except Fault as fault:
        faults = [fault]
    assert acknowledgement(header, Verdict.IN_ERROR, faults).count(b"\rMSA") == 1
    assert "secret" not in str(faults).lower()


@pytest.mark.parametrize(
    ("block", "code", "cause"),
    [
        (b"", "AR", "does not begin with MSH"),
        (oru().replace(b"ORU^R01", b"ADT^A01"), "AR", "only ORU"),
        (oru().replace(b"|P|", b"|T|"), "AR", "only production"),
        (oru(charset="UNICODE UTF-16"), "AR", "MSH-18"),
        (oru("NTE" + "|" * 200_000), "AR", "100,000 fields"),
        (oru(obx(), patient=""), "AE", "PID-3"),
        (oru(obx("\\.sp99999999999\\")), "AE", "OBX-5"),
        (oru(obx()).replace(b"2.5.1|||", b"2.5.1|||AL"), "CA", "M42"),
    ],
    ids=range(8),
)
def test_the_acknowledgement_says_what_became_of_a_message(bench_with, block, code, cause):
    ack = answer(bench_with().store, block, HOST)
    assert code_of(ack) == code and cause.encode() in ack


def test_a_result_revises_only_that_patients_recent_reports(bench):
    long_ago = dt.datetime.now() - dt.timedelta(days=bench.settings.lab_valid_days + 1)
    exams = [{}, {"time": long_ago}, {"issuer": "ELSEWHERE"}, {"issuer": ""}, {"patient_id": "P2"}]
    studies = [
        bench.score(*phantom_study(**{"patient_id": "P1", "issuer": "HOSPITAL"} | exam)) for exam in exams
    ]
    for _ in range(2):
        assert tell(bench, oru(obx())) == "AA"
        bench.work()
    assert [len(bench.rows(ReportRow, study_id=study.id)) for study in studies] == [2, 1, 1, 1, 1]
    assert len(bench.rows(LabRow)) == 1
    assert "'ELSEWHERE'" in thyrad(bench.settings.model_copy(update={"pacs": None}), "doctor", status=1)


def test_a_replayed_result_does_not_undo_its_correction(bench):
    study = bench.score(*phantom_study(patient_id="P1", issuer="HOSPITAL"))
    for message in (oru(obx("2")), oru(obx("3", status="C")), oru(obx("2"))):
        tell(bench, message)
    assert labs_of(bench, study) == [3]


def test_corrections_and_cancellations_reach_the_study(bench):
    image, _ = phantom_study(patient_id="P1", issuer="HOSPITAL")
    study, yesterday = bench.score(image, _), TODAY - dt.timedelta(days=1)
    for message, values in (
        (oru(obx("1"), order="L0", day=yesterday), [1]),
        (oru(obx("2")), [1, 2]),
        (oru(obx("3", status="C"), day=yesterday), [1, 3]),
        (oru(obx("", status="W")), [1]),
        (oru(obx("4")), [1, 4]),
        (oru(obx("clotted", status="C")), [1]),
        (oru(order="L0", status="X"), []),
    ):
        before = bench.study(image).revision
        tell(bench, message)
        assert labs_of(bench, study) == values
        assert bench.study(image).revision == before + 1


def test_a_result_that_cannot_be_stored_is_not_acknowledged(tmp_path):
    store = Store(Settings(data_dir=tmp_path, database_url=f"postgresql://nobody@{HOST}:{free_port()}/none"))
    ack = answer(store, oru(obx()), HOST)
    assert code_of(ack) == "AR" and b"207^" in ack


def test_the_documented_message_is_read_under_the_documented_settings(tmp_path):
    (tmp_path / "labs.toml").write_text(blocks("labs", "toml")[0])
    reading = read(blocks("labs", "hl7")[0].encode(), **dict(load_settings(tmp_path / "labs.toml")))
    assert [(r.name, r.patients) for r in reading.results] == [(n, (("P1001", ""),)) for n in ("tsh", "ft4")]


def test_hl7_is_open_to_other_machines_only_with_an_allow_list(monkeypatch):
    monkeypatch.setenv("THYRAD_HL7_HOST", "0.0.0.0")
    with pytest.raises(InputError, match="hl7_senders"):
        load_settings()


def reply_to(connection, *pieces):
    """All that comes back before the acknowledgement ends, or the connection does."""
    received = b""
    try:
        for piece in pieces:
            connection.sendall(piece)
        while not received.endswith(END) and (more := connection.recv(4096)):
            received += more
    except OSError as error:
        assert not isinstance(error, TimeoutError)
    return received


def test_the_server_admits_its_senders_bounds_them_and_logs_no_patient(tmp_path):
    port, message = free_port(), START + oru(obx(), patient="SECRET") + END
    settings = {"hl7_port": port, "hl7_senders": [HOST], "hl7_idle_timeout_s": 2}
    with Thyrad(tmp_path, roles=["listener"], **settings) as service:
        service.wait_for(lambda: is_listening(port))

        def connect(source=HOST):
            return socket.create_connection((HOST, port), 60, (source, 0))

        with connect() as silent:
            with connect("127.0.0.2") as stranger:
                assert reply_to(stranger, message) == b""
            with connect() as flood:
                assert b"MSA|AA" not in reply_to(flood, message[:-2] + b" " * (MAX_MESSAGE_BYTES + 9) + END)
            assert service.count(LabRow) == 0
            with connect() as sender:
                assert code_of(reply_to(sender, b"\n", message[:20], message[20:-1], message[-1:])) == "AA"
            with MLLPClient(HOST, port) as client:
                assert code_of(client.send_message(oru(obx("SECRET"), patient="SECRET"))) == "AE"
            assert reply_to(silent, message[:20]) == b""
        service.kill()
        assert service.count(LabRow) == 1
    assert "too long" in service.log and "secret" not in service.log.lower()


def test_with_tls_a_sender_needs_a_trusted_certificate(tmp_path):
    port, ours, theirs = free_port(), Authority(tmp_path / "ours"), Authority(tmp_path / "theirs")
    with Thyrad(tmp_path, roles=["listener"], hl7_port=port, hl7_tls=True, **ours.settings) as service:
        service.wait_for(lambda: is_listening(port))
        for context, admitted in ((theirs.context(trusting=ours), False), (ours.context(), True)):
            with context.wrap_socket(
                socket.create_connection((HOST, port), 60), server_hostname=HOST
            ) as sender:
                assert (b"MSA|AA" in reply_to(sender, START + oru(obx()) + END)) == admitted
