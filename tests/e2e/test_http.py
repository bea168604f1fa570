"""The HTTP side of the daemon, and what either transport does about clients that stall."""

import contextlib
import gzip
import hashlib
import json
import queue
import re
import shutil
import socket
from pathlib import Path

import grpc
import pytest

import harness
from api import Api
from harness import MODEL, Daemon, wait_until
from http_api import Http
from programs import PADDOCK, PADDOCKD, TIMEOUT_S

SCRIPT = b"export const answer = 42;\n" * 200
MIB = 1 << 20


@pytest.fixture
def http(daemon):
    return Http(daemon.http)


def connect(address):
    host, _, port = address.rpartition(":")
    return socket.create_connection((host, int(port)), timeout=TIMEOUT_S)


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(MIB), b""))


def test_a_job_from_upload_to_download(daemon, http):
    blob = http.send("POST", "/api/v1/blobs?project=caf%C3%A9+1", MODEL.read_bytes()).json
    spec = {"action": "COMPILE", "project": "café 1", "model": {"name": "m.pt2", "blob": blob}}
    job_id = http.call("SubmitJob", spec=spec).json["id"]
    wait_until(lambda: "finished" in http.call("GetJob", id=job_id).json)

    plain = http.call("GetJob", id=job_id)
    assert plain.json["state"] == "SUCCEEDED"
    assert plain.json["report"]["graph"]["fallback_ops"] == []
    packed = http.send("POST", "/api/v1/GetJob", json.dumps({"id": job_id}), Accept_Encoding="gzip")
    assert gzip.decompress(packed.body) == plain.body

    artifact = plain.json["artifacts"][0]["blob"]
    path = f"/api/v1/blobs/{artifact['sha256']}"
    download = http.get(f"{path}?project=caf%C3%A9%201")
    assert hashlib.sha256(download.body).hexdigest() == artifact["sha256"]
    assert download.headers["Content-Disposition"] == "attachment"
    assert http.get(f"{path}?project=other").code == "NOT_FOUND"
    assert http.call("GetServer").json["dashboard_url"] == f"http://{daemon.http}"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/api/v1/GetJob", '{"id": "none"}', 404, "no job"),
        ("POST", "/api/v1/GetJob", '{"job": 1}', 400, "job"),
        ("POST", "/api/v1/GetJob", b'{"id": "\xff"}', 400, "GetJobRequest"),
        ("POST", "/api/v1/GetJob", "{", 400, "GetJobRequest"),
        ("POST", "/api/v1/GetJob", '{"id":' + "[" * 100_000, 400, "GetJobRequest"),
        ("POST", "/api/v1/GetJob", " " * (MIB + 1), 400, "at most 1 MiB"),
        ("POST", "/api/v1/ListJobs?state=FAILED", "", 400, "no parameter"),
        ("POST", "/api/v1/WatchJob", "", 404, "no such route"),
        ("POST", "/api/v1/Acquire", "", 404, "no such route"),
        ("GET", "/api/v2/ListJobs", None, 404, "no such route"),
        ("GET", "/api/v1/ListJobs", None, 405, "only POST"),
        ("POST", "/jobs", "", 405, "only GET"),
        ("POST", "/api/v1/blobs?projekt=p", "x", 400, "no parameter 'projekt'"),
        ("POST", "/api/v1/blobs?project=%f", "x", 400, "hexadecimal"),
        ("POST", "/api/v1/blobs?project=%ff", "x", 400, "UTF-8"),
        ("POST", "/api/v1/blobs?sha256=" + "0" * 64, "x", 422, "0" * 64),
        ("GET", "/api/v1/blobs/../paddock.db", None, 400, "hexadecimal"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_told_why(http, method, path, body, status, words):
    reply = http.send(method, path, body)
    assert reply.status == status
    assert words in reply.json["message"]


def test_other_sites_pages_are_refused(daemon, http):
    def status(**headers):
        return http.send("POST", "/api/v1/ListJobs", **headers).status

    assert status(Origin=f"http://{daemon.http}") == 200
    assert status(Host="LOCALHOST:8000", Origin="http://localhost:8000") == 200
    for origin in ("http://other.test", "null", "", "http://127.0.0.1:1"):
        assert status(Origin=origin) == 403
    for host in ("other.test", "127.0.0.1.other.test", "other.test@localhost", "0.0.0.0", ""):
        assert status(Host=host) == 403
        assert [http.get(path, Host=host).status for path in ("/", "/metrics")] == [403, 403]
    assert http.get("/readyz", Host="other.test").status == 200


def test_the_protocol_as_clients_speak_it(daemon):
    """Continue, a chunked body, HEAD and a malformed request, all on one connection."""
    sha256 = hashlib.sha256(b"abcde").hexdigest()
    with connect(daemon.http) as connection:
        connection.sendall(
            b"POST /api/v1/blobs HTTP/1.1\r\nHost: localhost\r\n"
            b"Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        assert connection.recv(MIB) == b"HTTP/1.1 100 Continue\r\n\r\n"
        head = f"HEAD /api/v1/blobs/{sha256} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        connection.sendall(
            b"3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n" + head.encode() + b"\x16\x03\r\n\r\n"
        )
        replies = read_all(connection).decode()
    assert re.findall(r"HTTP/1.1 (\d+)", replies) == ["200", "200", "400"]
    assert sha256 in replies
    assert "Content-Length: 5\r\n" in replies
    assert "abcde" not in replies


def test_the_dashboard_is_found_beside_the_program(tmp_path, monkeypatch):
    web = tmp_path / "share" / "paddock" / "web"
    (web / "assets").mkdir(parents=True)
    (web / "index.html").write_text("<p>index")
    (web / "assets" / "a1.js").write_bytes(SCRIPT)
    (web.parent / "outside.txt").write_text("outside")
    (tmp_path / "bin").mkdir()
    shutil.copy(PADDOCKD, tmp_path / "bin")
    monkeypatch.setattr(harness, "PADDOCK", tmp_path / "bin" / PADDOCK.name)

    with Daemon(tmp_path, "--workers", 0, "--allow-host", "Paddock.test") as daemon:
        http = Http(daemon.http)
        escapes = ("/../outside.txt", "/%2e%2e/outside.txt", f"/{web.parent}/outside.txt")
        for path in ("/", "/jobs/1f?view=memory", "/assets", "/" + "x" * 5000, *escapes):
            assert http.get(path, Host="paddock.test").body == b"<p>index"
        page = http.get("/")
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        assert page.headers["Cache-Control"] == "no-cache"
        assert http.get("/", If_None_Match=page.headers["ETag"]).status == 304

        script = http.get("/assets/a1.js", Accept_Encoding="br, gzip")
        assert gzip.decompress(script.body) == SCRIPT
        assert script.headers["Content-Type"].startswith("text/javascript")
        assert "immutable" in script.headers["Cache-Control"]
        assert http.get("/assets/a1.js", Accept_Encoding="gzip;q=0").body == SCRIPT
        assert http.get("/assets/a0.js").status == 404


def peak_bytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


def test_blobs_stream_through_and_the_limit_holds(tmp_path):
    with Daemon(tmp_path, "--workers", 0, "--max-upload", "64MiB") as daemon:
        http = Http(daemon.http)
        before = peak_bytes(daemon)
        blob = http.send("POST", "/api/v1/blobs", bytes(64 * MIB)).json
        assert http.get(f"/api/v1/blobs/{blob['sha256']}").body == bytes(64 * MIB)
        # AddressSanitizer holds on to what is freed.
        if b"__asan_init" not in Path(f"/proc/{daemon.process.pid}/exe").read_bytes():
            assert peak_bytes(daemon) - before < 24 * MIB

        declared = http.send("POST", "/api/v1/blobs", Content_Length=str(64 * MIB + 1))
        chunked = http.send("POST", "/api/v1/blobs", iter([bytes(MIB)] * 65))
        assert [declared.code, chunked.code] == ["RESOURCE_EXHAUSTED"] * 2


def test_idle_connections_make_room_for_a_busy_one(daemon, http):
    with contextlib.ExitStack() as stack:
        upload = stack.enter_context(connect(daemon.http))
        upload.sendall(
            b"POST /api/v1/blobs HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
            b"Expect: 100-continue\r\nContent-Length: 1\r\n\r\n"
        )
        assert b"Continue" in upload.recv(MIB)
        idle = [stack.enter_context(connect(daemon.http)) for _ in range(600)]
        assert http.call("ListTargets").status == 200
        assert read_all(idle[0]) == b""
        upload.sendall(b"x")
        assert b"200 OK" in read_all(upload)


def test_a_client_that_stalls_is_dropped_and_leaves_nothing(tmp_path):
    flags = ("--workers", 0, "--client-time-limit", 1)
    with Daemon(tmp_path, *flags) as daemon, Api(daemon.address) as api:
        blobs = tmp_path / "data" / "blobs"
        before = set(blobs.rglob("*"))
        assert before
        never = queue.Queue()
        reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        calls = [
            api.channel.stream_stream(path)(iter(never.get, None), timeout=TIMEOUT_S)
            for path in ("/paddock.v1.Paddock/Upload", reflection)
        ]
        with connect(daemon.http) as head, connect(daemon.http) as body:
            head.sendall(b"GET / HT")
            body.sendall(
                b"POST /api/v1/blobs HTTP/1.1\r\nHost: [::1]\r\nContent-Length: 9\r\n\r\nx"
            )
            assert [read_all(head), read_all(body)] == [b"", b""]
        for call in calls:
            assert call.code() == grpc.StatusCode.CANCELLED
            never.put(None)
        wait_until(lambda: set(blobs.rglob("*")) == before)
