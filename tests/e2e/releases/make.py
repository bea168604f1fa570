"""Has a release's paddockd write a data folder, which test_storage.py opens with today's.

    PADDOCK=RELEASE/bin/paddock PYTHONPATH=tests/support:tests/e2e python tests/e2e/releases/make.py

The archive also holds what that daemon's API said of the folder.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from api import Api
from harness import INPUTS, MODEL, Daemon, wait_until
from http_api import Http

ADMIN = "the-admins-secret-of-the-stored-release"


def submit(api, action, **fields):
    files = {"model": api.upload(MODEL.name, MODEL.read_bytes())}
    return api.call("SubmitJob", spec={"action": action, **files, **fields})


def finish_jobs(api):
    inputs = api.upload(INPUTS.name, INPUTS.read_bytes())
    for commit in ("c1", "c2"):
        source = {"branch": "main", "commit": commit}
        api.finished(submit(api, "RUN", inputs=inputs, source=source).id)
    wasteful = {"memory": {"disabled_savings": ["ALIAS", "IN_PLACE", "OVERLAP", "FUSE"]}}
    gate = {"source": {"branch": "topic"}, "baseline": {"branch": "main"}}
    regressed = api.finished(submit(api, "RUN", inputs=inputs, options=wasteful, **gate).id)
    api.call("AcceptRegression", id=regressed.id, reason="intended")
    api.finished(submit(api, "COMPILE", options={"target": "portable"}).id)
    api.finished(submit(api, "COMPILE", model=api.upload("bad.pt2", b"no model")).id)


def leave_jobs(api):
    api.call("CancelJob", id=submit(api, "RUN", no_cache=True).id)
    job = submit(api, "RUN", no_cache=True)
    wait_until(lambda: api.call("GetJob", id=job.id).state == job.WAITING_FOR_WORKER)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "admin").write_text(ADMIN)
        flags = ("--admin-token-file", folder / "admin", "--worker-wait", 600)
        with Daemon(folder, *flags) as daemon, Api(daemon.address, ADMIN) as api:
            finish_jobs(api)
            token = {"name": "CI", "role": "SUBMITTER", "projects": ["default"]}
            secrets = {"valid": api.call("CreateToken", token=token).secret}
            revoked = api.call("CreateToken", token=token)
            api.call("RevokeToken", id=revoked.token.id)
            secrets["revoked"] = revoked.secret
        with Daemon(folder, *flags, "--workers", 0) as daemon, Api(daemon.address, ADMIN) as api:
            leave_jobs(api)
            http = Http(daemon.http, ADMIN)
            jobs = [http.call("GetJob", id=job.id).json for job in api.call("ListJobs").jobs]
            told = {"jobs": jobs, "secrets": secrets, **http.call("ListTokens").json}
            version = api.call("GetServer").version.split("+")[0]
        (folder / "told.json").write_text(json.dumps(told))
        with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz"), "w:xz") as archive:
            for name in ("admin", "data", "told.json"):
                archive.add(folder / name, name)


if __name__ == "__main__":
    main()
