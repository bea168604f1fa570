"""Who may do what: TLS, tokens, roles and projects, over gRPC and HTTP alike."""

import copy
import hashlib
import json
import os
import subprocess
import time
from dataclasses import dataclass
from types import SimpleNamespace
from urllib.parse import urlencode

import grpc
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from api import SERVICES, Api
from harness import MODEL, Daemon, finish, paddock, start, wait_until
from http_api import Http

OURS, THEIRS = "wake word", "rival"
ROLES = {"VIEWER", "SUBMITTER", "WORKER", "ADMIN"}
READERS, SUBMITTERS, WORKERS = ROLES - {"WORKER"}, {"SUBMITTER", "ADMIN"}, {"WORKER", "ADMIN"}
DEVICE = {"worker": "w", "name": "d", "driver": "qemu", "cores": ["cortex-m55"], "trusted": True}


def make_certificate(folder):
    folder.mkdir(exist_ok=True)
    cert, key = folder / "cert.pem", folder / "key.pem"
    names = "subjectAltName=DNS:paddock.test,IP:127.0.0.1,IP:0.0.0.0"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=test"
    command = [*request.split(), "-addext", names, "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


class SecureDaemon(Daemon):
    def __init__(self, folder, *flags):
        self.folder = folder
        self.cert, key = make_certificate(folder)
        tls = ("--tls-cert", self.cert, "--tls-key", key)
        super().__init__(folder, *tls, "--admin-token-file", folder / "admin", *flags)
        self.admin = Api(self.address, (folder / "admin").read_text().strip(), self.cert)

    def __exit__(self, *_):
        self.admin.channel.close()
        super().__exit__()

    def grpc_as(self, token):
        api = copy.copy(self.admin)
        api.token = token
        return api

    def http_as(self, token):
        return Http(self.http, token, self.cert)

    def token(self, role, *projects, **fields):
        token = {"name": f"a {role.lower()}", "role": role, "projects": projects, **fields}
        return self.admin.call("CreateToken", token=token)


def attempt(api, method, **fields):
    """The name of the call's status, and all that the caller was told."""
    try:
        answer = api.call(method, **fields)
        return "OK", str(list(answer) if api.methods[method].server_streaming else answer)
    except grpc.RpcError as error:
        return error.code().name, error.details()


def attempt_by_http(http, method, chunk=b"", **fields):
    if method == "Upload":
        reply = http.send("POST", f"/api/v1/blobs?{urlencode(fields)}", chunk)
    elif method == "Download":
        reply = http.get(f"/api/v1/blobs/{fields.pop('sha256')}?{urlencode(fields)}")
    else:
        reply = http.call(method, **fields)
    return reply.code, reply.body.decode(errors="replace")


def spec_of(action, project=OURS, **fields):
    contents = MODEL.read_bytes()
    blob = {"sha256": hashlib.sha256(contents).hexdigest(), "size_bytes": len(contents)}
    model = {"name": "secret_model.pt2", "blob": blob}
    return {"action": action, "project": project, "model": model, **fields}


def submit(api, action, project=OURS, **fields):
    api.call("Upload", chunk=MODEL.read_bytes(), project=project)
    return api.call("SubmitJob", spec=spec_of(action, project, **fields))


def acquire(api, device=DEVICE):
    while not (answer := api.call("Acquire", device=device)).HasField("lease"):
        pass
    return answer.lease


@pytest.fixture(scope="module")
def secure(plain_environment, tmp_path_factory):
    flags = ("--workers", 0, "--lease", 600, "--worker-wait", 600, "--drain-time", 0)
    with SecureDaemon(tmp_path_factory.mktemp("secure"), *flags) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def ours(secure):
    """What our project has: tokens, a finished job, and one that a worker holds."""
    secrets = {role: secure.token(role, OURS).secret for role in ROLES}
    submitter = secure.grpc_as(secrets["SUBMITTER"])
    finished = submitter.finished(submit(submitter, "COMPILE").id)
    running = submit(submitter, "RUN")
    lease = acquire(secure.grpc_as(secrets["WORKER"]))
    assert lease.job_id == running.id
    spare = secure.token("VIEWER", OURS, name="secret_token").token
    return SimpleNamespace(
        secrets=secrets, finished=finished, running=running, lease=lease, spare=spare
    )


@dataclass
class Case:
    method: str
    roles: set
    fields: dict  # Aimed at our project.
    outsider_gets: str
    insider_gets: str = "OK"
    # What insiders send instead, where the call would wait or end our lease.
    harmless: dict | None = None


def cases(ours):
    job, live, lease = ours.finished.id, ours.running.id, ours.lease
    blob = {"sha256": ours.finished.artifacts[0].blob.sha256, "project": OURS}
    token = {"name": "new", "role": "VIEWER", "projects": [OURS]}
    fault = {"lease_id": lease.id, "result": {"fault": {"kind": "JOB"}}}
    stranger = {"device": {**DEVICE, "worker": "stranger"}}
    return [
        Case("GetServer", ROLES, {}, "OK"),
        Case("Upload", SUBMITTERS, {"chunk": b"x", "project": OURS}, "PERMISSION_DENIED"),
        Case("Upload", WORKERS, {"chunk": b"x", "lease_id": lease.id}, "NOT_FOUND"),
        Case("GetBlob", READERS, blob, "NOT_FOUND"),
        Case("Download", READERS, blob, "NOT_FOUND"),
        Case(
            "Download", WORKERS, {"sha256": lease.input.sha256, "lease_id": lease.id}, "NOT_FOUND"
        ),
        Case("SubmitJob", SUBMITTERS, {"spec": spec_of("COMPILE")}, "PERMISSION_DENIED"),
        Case("GetJob", READERS, {"id": job}, "NOT_FOUND"),
        Case("WatchJob", READERS, {"id": job}, "NOT_FOUND"),
        Case("ListJobs", READERS, {}, "OK"),
        Case("ListJobs", READERS, {"project": OURS}, "OK"),
        Case("ListJobs", READERS, {"search": job}, "OK"),
        Case("CancelJob", SUBMITTERS, {"id": live}, "NOT_FOUND", harmless={"id": job}),
        Case("CompareJobs", READERS, {"before_id": job, "after_id": job}, "NOT_FOUND"),
        Case("AcceptRegression", SUBMITTERS, {"id": job}, "NOT_FOUND", "FAILED_PRECONDITION"),
        Case("ListSeries", READERS, {}, "OK"),
        Case("ListSeries", READERS, {"project": OURS}, "OK"),
        Case("ListTargets", READERS, {}, "OK"),
        Case("ListWorkers", READERS, {}, "OK"),
        Case("ListProjects", READERS, {}, "OK"),
        Case("SetQuota", set(), {"project": OURS, "quota_bytes": 1}, "PERMISSION_DENIED"),
        Case("PruneProject", {"ADMIN"}, {"project": OURS, "keep_days": 1}, "PERMISSION_DENIED"),
        Case("CreateToken", {"ADMIN"}, {"token": token}, "PERMISSION_DENIED"),
        Case("ListTokens", {"ADMIN"}, {}, "OK"),
        Case("RevokeToken", {"ADMIN"}, {"id": ours.spare.id}, "NOT_FOUND"),
        Case("Acquire", WORKERS, stranger, "OK", "INVALID_ARGUMENT", harmless={}),
        Case("Renew", WORKERS, {"lease_id": lease.id}, "OK", harmless={}),
        Case("Complete", WORKERS, fault, "OK", harmless={}),
    ]


def attempts(secure, token, case, fields):
    """Makes the call over each transport that carries it."""
    yield attempt(secure.grpc_as(token), case.method, **fields)
    of_farm = secure.admin.methods[case.method].containing_service.name == "Farm"
    if not (of_farm or case.method == "WatchJob" or "lease_id" in case.fields):
        yield attempt_by_http(secure.http_as(token), case.method, **fields)


def test_the_walk_covers_every_rpc(secure, ours):
    services = ProtoReflectionDescriptorDatabase(secure.admin.channel).get_services()
    assert {name for name in services if not name.startswith("grpc.")} == set(SERVICES)
    assert {case.method for case in cases(ours)} == set(secure.admin.methods)


def test_no_call_is_answered_without_a_valid_token(secure, ours):
    revoked = secure.token("ADMIN")
    secure.admin.call("RevokeToken", id=revoked.token.id)
    stored_hash = hashlib.sha256(secure.admin.token.encode()).hexdigest()
    for token in (None, "guess", revoked.secret, stored_hash):
        for case in cases(ours):
            for code, _ in attempts(secure, token, case, case.fields):
                assert code == "UNAUTHENTICATED", case
        refusal = secure.http_as(token).get("/metrics")
        assert (refusal.status, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_another_projects_admin_learns_and_changes_nothing(secure, ours):
    outsider = secure.token("ADMIN", THEIRS).secret
    waiting = submit(secure.admin, "RUN")
    wait_until(
        lambda: secure.admin.call("GetJob", id=waiting.id).state == waiting.WAITING_FOR_WORKER
    )
    private = (
        ours.finished.id,
        ours.running.id,
        waiting.id,
        ours.spare.id,
        "secret_",
        "stored_bytes",
        "held: true",
    )
    for case in cases(ours):
        for code, told in attempts(secure, outsider, case, case.fields):
            assert code == case.outsider_gets, case
            assert not any(word in told for word in private), case
    assert secure.admin.call("GetJob", id=ours.running.id).state == waiting.RUNNING
    assert secure.admin.call("CancelJob", id=waiting.id).attempts == 0


@pytest.mark.parametrize("role", sorted(ROLES))
def test_each_role_has_its_own_calls_and_no_others(secure, ours, role):
    for case in cases(ours):
        allowed = role in case.roles
        fields = case.harmless if allowed and case.harmless is not None else case.fields
        for code, told in attempts(secure, ours.secrets[role], case, fields):
            assert code == (case.insider_gets if allowed else "PERMISSION_DENIED"), (case, told)
    metrics = secure.http_as(ours.secrets[role]).get("/metrics")
    assert metrics.status == (200 if role in READERS else 403)


def test_probes_need_no_token(secure):
    assert [secure.http_as(None).get(path).status for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_hash_opens_no_other_projects_blob_or_cached_result(secure, ours):
    rival = secure.grpc_as(secure.token("SUBMITTER", THEIRS).secret)
    sha256 = ours.finished.spec.model.blob.sha256
    for method in ("GetBlob", "Download"):
        code, told = attempt(rival, method, sha256=sha256)
        absent = attempt(rival, method, sha256="0" * 64)
        assert (code, told.replace(sha256, "0" * 64)) == absent
        assert code == "NOT_FOUND"
    assert attempt(rival, "GetJob", id=ours.finished.id) == attempt(rival, "GetJob", id="0" * 16)
    assert attempt(rival, "SubmitJob", spec=spec_of("COMPILE", ""))[0] == "NOT_FOUND"
    assert attempt(rival, "Upload", sha256=sha256)[0] == "DATA_LOSS"

    # Even one who has the same file is not told that we have compiled it.
    job = rival.finished(submit(rival, "COMPILE", "").id)
    assert (job.spec.project, job.submitter, job.report.cached) == (THEIRS, "a submitter", False)


def test_a_worker_reads_only_its_leases_input(secure, ours):
    worker = secure.grpc_as(ours.secrets["WORKER"])
    model = ours.running.spec.model.blob.sha256
    assert attempt(worker, "Download", sha256=model, lease_id=ours.lease.id)[0] == "NOT_FOUND"

    job = submit(secure.admin, "RUN", no_cache=True)
    lease = acquire(worker, {**DEVICE, "name": "second"})
    fields = {"sha256": lease.input.sha256, "lease_id": lease.id}
    assert attempt(worker, "Download", **fields)[0] == "OK"
    secure.admin.call("CancelJob", id=job.id)
    assert attempt(worker, "Download", **fields)[0] == "NOT_FOUND"
    assert attempt(worker, "Upload", chunk=b"x", lease_id=lease.id)[0] == "NOT_FOUND"


def test_an_admin_of_one_project_cannot_grant_more(secure, ours):
    admin = secure.grpc_as(ours.secrets["ADMIN"])
    for projects in ([], [OURS, THEIRS]):
        token = {"name": "wider", "role": "VIEWER", "projects": projects}
        assert attempt(admin, "CreateToken", token=token)[0] == "PERMISSION_DENIED"
    assert attempt(admin, "RevokeToken", id="admin-file")[0] == "NOT_FOUND"
    for token in ({"name": "no role"}, {"role": "VIEWER"}, {"name": "a\nb", "role": "VIEWER"}):
        assert attempt(secure.admin, "CreateToken", token=token)[0] == "INVALID_ARGUMENT"


def test_revoking_a_token_ends_its_watch(secure, ours):
    viewer = secure.token("VIEWER", OURS)
    watch = secure.grpc_as(viewer.secret).call("WatchJob", id=ours.running.id)
    assert next(watch).id == ours.running.id
    secure.admin.call("RevokeToken", id=viewer.token.id)
    with pytest.raises(grpc.RpcError, match="revoked"):
        list(watch)


def test_a_token_expires_with_its_watch_and_makes_none_that_outlasts_it(secure, ours):
    def creation(api, **fields):
        return attempt(api, "CreateToken", token={"name": "n", "role": "VIEWER", **fields})[0]

    soon = {"seconds": int(time.time()) + 3}
    brief = secure.grpc_as(secure.token("ADMIN", expires=soon).secret)
    watch = brief.call("WatchJob", id=ours.running.id)
    assert [creation(brief), creation(brief, expires=soon)] == ["PERMISSION_DENIED", "OK"]
    with pytest.raises(grpc.RpcError, match="expired at 20"):
        list(watch)
    assert secure.http_as(brief.token).call("GetServer").status == 401
    for seconds in (soon["seconds"], 2**62):
        assert creation(secure.admin, expires={"seconds": seconds}) == "INVALID_ARGUMENT"


def test_the_list_of_tokens_shows_expiry_and_last_use(secure, monkeypatch):
    def token_command(*words):
        return paddock("token", *words, "--server", f"grpcs://{secure.address}").stdout

    def listed():
        tokens = map(json.loads, token_command("list", "--json").splitlines())
        return next(token for token in tokens if token["name"] == "a month")

    monkeypatch.setenv("PADDOCK_TOKEN", secure.admin.token)
    monkeypatch.setenv("PADDOCK_CA_FILE", str(secure.cert))
    secret = token_command("create", "a month", "--role", "viewer", "--expires-in", 30).strip()
    assert "last_used" not in listed()
    own = secure.grpc_as(secret).call("GetServer").caller
    assert own.expires.seconds - own.last_used.seconds == pytest.approx(30 * 86400, abs=600)
    (line,) = (line for line in token_command("list").splitlines() if "a month" in line)
    assert line.split()[-2:] == [listed()["last_used"], listed()["expires"]]


def test_a_quota_holds_one_token_and_no_other(secure):
    limited = secure.grpc_as(secure.token("SUBMITTER", max_unfinished_jobs=1).secret)
    first = submit(limited, "RUN", "quota")
    assert attempt(limited, "SubmitJob", spec=spec_of("RUN", "quota"))[0] == "RESOURCE_EXHAUSTED"
    secure.admin.call("CancelJob", id=submit(secure.admin, "RUN", "quota").id)
    limited.call("CancelJob", id=first.id)
    limited.call("CancelJob", id=submit(limited, "RUN", "quota").id)


def test_one_tokens_watches_cannot_take_every_thread(secure, ours):
    greedy = secure.grpc_as(secure.token("VIEWER").secret)
    watches = [greedy.call("WatchJob", id=ours.running.id) for _ in range(1024)]
    try:
        assert all(next(watch).id == ours.running.id for watch in watches)
        assert attempt(greedy, "WatchJob", id=ours.finished.id)[0] == "RESOURCE_EXHAUSTED"
        assert attempt(secure.admin, "WatchJob", id=ours.finished.id)[0] == "OK"
    finally:
        for watch in watches:
            watch.cancel()


def test_no_secret_is_stored_or_logged(secure, ours):
    files = [secure.folder / "paddockd.log", *(secure.folder / "data").glob("paddock.db*")]
    kept = b"".join(file.read_bytes() for file in files)
    for secret in (secure.admin.token, *ours.secrets.values()):
        assert secret.encode() not in kept
        assert hashlib.sha256(secret.encode()).hexdigest().encode() in kept
    assert (secure.folder / "admin").stat().st_mode & 0o777 == 0o600


def test_https_answers_to_its_certificates_names(secure):
    http = secure.http_as(secure.admin.token)
    own = {"Host": "paddock.test", "Origin": "https://paddock.test"}
    assert http.get("/metrics", **own).status == 200
    assert http.get("/metrics", **{**own, "Origin": "http://paddock.test"}).status == 403
    assert http.get("/metrics", Host="other.test").status == 403


def test_a_renewed_certificate_is_served_once_its_key_has_come(tmp_path):
    def answers_under(cert):
        grpcs = ("--server", f"grpcs://{daemon.address}")
        variables = {"PADDOCK_TOKEN": daemon.admin.token, "PADDOCK_CA_FILE": str(cert)}
        finish(start("paddock", "jobs", *grpcs, env=os.environ | variables), 0)
        return Http(daemon.http, ca_file=cert).get("/healthz").status == 200

    new_cert, new_key = make_certificate(tmp_path / "new")
    with SecureDaemon(tmp_path, "--workers", 0) as daemon:
        old_cert = daemon.cert.rename(tmp_path / "old.pem")
        assert answers_under(old_cert)
        daemon.cert.symlink_to(new_cert)
        assert answers_under(old_cert)
        new_key.rename(tmp_path / "key.pem")
        assert answers_under(new_cert)
        daemon.admin.call("GetServer")  # A connection from before goes on.
    assert (tmp_path / "paddockd.log").read_text().count("is not the key") == 1


def test_a_token_file_is_replaced_by_a_new_secret_and_stays_revoked(tmp_path):
    def statuses(saved, *secrets, revoke=False):
        (tmp_path / "admin").write_bytes(saved.encode())
        with Daemon(tmp_path, "--admin-token-file", tmp_path / "admin", "--workers", 0) as daemon:
            if revoke:
                Http(daemon.http, saved).call("RevokeToken", id="admin-file")
            return [Http(daemon.http, secret).call("ListTokens").status for secret in secrets]

    old, new = "1" * 32, "2" * 32
    assert statuses(f"\ufeff{old}\r\n", old, new) == [200, 401]
    assert statuses(old, old, revoke=True) == [401]
    assert statuses(old, old) == [401]
    assert statuses(new, old, new) == [401, 200]


def test_the_real_programs_work_with_tls_and_tokens(tmp_path, monkeypatch):
    with SecureDaemon(tmp_path, "--worker-token-file", tmp_path / "worker") as daemon:
        server = ("--server", f"grpcs://{daemon.address}")
        monkeypatch.setenv("PADDOCK_TOKEN", daemon.token("SUBMITTER", OURS).secret + "\n")
        paddock("run", MODEL, *server, status=3)  # Nothing vouches for the certificate.
        paddock("run", MODEL, "--server", daemon.address, status=3)
        monkeypatch.setenv("PADDOCK_CA_FILE", str(daemon.cert))
        paddock("run", MODEL, *server, "--out", tmp_path / "out")
        assert (tmp_path / "out" / "outputs.npz").exists()

        remote = start("paddock-worker", *server, "--token-file", tmp_path / "worker")
        try:
            wait_until(lambda: [d.health == d.READY for d in daemon.admin.devices()] == [True] * 3)
        finally:
            remote.terminate()
            finish(remote, 0)


def test_behind_a_proxy_a_token_goes_in_clear_only_when_asked_to(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    flags = ("--admin-token-file", tmp_path / "admin", "--behind-tls-proxy", "--workers", 0)
    url = ("--dashboard-url", "https://Paddock.test:443/")
    with Daemon(tmp_path, *flags, *url, listen="0.0.0.0:0") as daemon:
        token = (tmp_path / "admin").read_text().strip()
        monkeypatch.setenv("PADDOCK_TOKEN", token)
        paddock("targets", "--server", daemon.address, status=3)
        paddock("targets", "--server", f"grpc://{daemon.address}")
        # The proxy may or may not pass the browser's Host on.
        for host in ("paddock.test", daemon.http):
            reply = Http(daemon.http, token).send(
                "POST", "/api/v1/GetServer", Host=host, Origin="https://paddock.test"
            )
            assert reply.json["dashboard_url"] == "https://paddock.test"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--listen 0.0.0.0:0", "needs both TLS and tokens"),
        ("--http [::]:0", "needs both TLS and tokens"),
        ("--listen 0.0.0.0:0 --admin-token-file new", "Add --tls-cert"),
        ("--listen 0.0.0.0:0 --tls-cert cert.pem --tls-key key.pem", "Add --admin-token-file"),
        ("--listen 127.0.0.1.test:0", "HOST:PORT"),
        ("--listen localhost:65536", "HOST:PORT"),
        ("--behind-tls-proxy", "needs tokens"),
        ("--worker-token-file new", "needs tokens"),
        ("--tls-cert cert.pem", "go together"),
        ("--tls-cert key.pem --tls-key cert.pem", "holds no certificate"),
        ("--tls-cert cert.pem --tls-key cert.pem", "holds no private key"),
        ("--tls-cert cert.pem --tls-key other/key.pem", "is not the key"),
        ("--admin-token-file short", "shorter than 32"),
        ("--admin-token-file cert.pem", "holds a space"),
        ("--admin-token-file missing/admin", "cannot create"),
        ("--admin-token-file new --viewer-token-file new", "a secret of its own"),
        ("--dashboard-url https://paddock.test/under", "without a path"),
    ],
)
def test_an_unsafe_start_is_refused(tmp_path, flags, words):
    make_certificate(tmp_path)
    make_certificate(tmp_path / "other")
    (tmp_path / "short").write_text("hunter2\n")
    free = {"--listen": "127.0.0.1:0", "--http": "127.0.0.1:0"}
    ports = [word for pair in free.items() if pair[0] not in flags for word in pair]
    refused = finish(start("paddockd", *ports, *flags.split(), cwd=tmp_path), 2)
    assert words in refused.stderr
    assert not refused.stdout
