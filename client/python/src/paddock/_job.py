from __future__ import annotations

from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from paddock._arrays import unpack_outputs
from paddock._connection import Connection
from paddock._declarations import spell_options
from paddock._errors import JobFailedError, PaddockError, ServiceError
from paddock._notebook import failure_html, report_html
from paddock._progress import ProgressBar
from paddock.v1 import api_pb2, job_pb2, report_pb2

FINAL_STATES = (job_pb2.Job.SUCCEEDED, job_pb2.Job.FAILED, job_pb2.Job.CANCELLED)


class Job:
    """One model on one target. Asking for a result waits until the job has finished."""

    def __init__(self, connection: Connection, message: job_pb2.Job) -> None:
        self._connection = connection
        self._files: dict[str, bytes] = {}
        self.message = message

    @property
    def message(self) -> job_pb2.Job:
        """The job as the daemon last sent it, with options named by their keywords."""
        return self._message

    @message.setter
    def message(self, message: job_pb2.Job) -> None:
        spell_options(message)
        self._message = message

    def __repr__(self) -> str:
        status = " ".join(filter(None, (self.state, self.message.report.verdict.headline)))
        return f"<paddock.Job {self.id} {self.message.spec.model.name!r} {status}>"

    def _repr_html_(self) -> str | None:
        """For notebooks, which show the repr while there is no result."""
        job = self.message
        if job.HasField("report"):
            return report_html(job.report)
        return failure_html(job.spec.model.name, job.failure) if job.HasField("failure") else None

    @property
    def id(self) -> str:
        return self.message.id

    @property
    def state(self) -> str:
        """As last seen: QUEUED, ..., SUCCEEDED, FAILED or CANCELLED."""
        return job_pb2.Job.State.Name(self.message.state)

    def wait(self, timeout: float | None = None, *, check: bool = True) -> Job:
        """With `check`, raises JobFailedError unless the job succeeds."""
        if self.message.state not in FINAL_STATES:
            bar = ProgressBar()
            try:
                self.message = self._connection.watch_to_end(self.message, timeout, bar.show)
            except ServiceError as error:
                if error.code == "DEADLINE_EXCEEDED":
                    raise TimeoutError(f"job {self.id} has not finished in {timeout} s") from None
                raise
            finally:
                bar.clear()
        if check and self.message.state != job_pb2.Job.SUCCEEDED:
            raise JobFailedError(self)
        return self

    def cancel(self) -> None:
        request = api_pb2.CancelJobRequest(id=self.id)
        self.message = self._connection.call("CancelJob", request, job_pb2.Job)

    def accept(self, reason: str = "") -> None:
        """Declares the job's regression intended, so that the next job passes."""
        request = api_pb2.AcceptRegressionRequest(id=self.id, reason=reason)
        self.message = self._connection.call("AcceptRegression", request, job_pb2.Job)

    @property
    def report(self) -> report_pb2.Report:
        """A job that compiled has one, even if it then failed."""
        if not self.wait(check=False).message.HasField("report"):
            raise JobFailedError(self)
        return self.message.report

    @property
    def headline(self) -> str:
        """Whether the job passed, what was checked and what was not. `report.verdict` says more."""
        return self.report.verdict.headline

    @property
    def artifacts(self) -> list[str]:
        """The names that `read` takes."""
        return [file.name for file in self.wait(check=False).message.artifacts]

    def read(self, name: str) -> bytes:
        if name not in self.artifacts:
            self.wait()
            raise PaddockError(f"the job made no {name}, only {', '.join(self.artifacts)}")
        if name not in self._files:
            blob = self.message.artifacts[self.artifacts.index(name)].blob
            self._files[name] = self._connection.download(blob, self.message.spec.project)
        return self._files[name]

    @property
    def pte(self) -> bytes:
        """The deployable ExecuTorch program."""
        return self.read("model.pte")

    @cached_property
    def outputs(self) -> tuple[NDArray[Any], ...]:
        """In the order that PyTorch has them, and of the main method. Only a run has any."""
        outputs = unpack_outputs(self.read("outputs.npz"))
        methods = self.report.methods
        return outputs if outputs or not methods else self.outputs_of(methods[0].name)

    def outputs_of(self, method: str) -> tuple[NDArray[Any], ...]:
        """For a run of Calls: the method's outputs, with a row for each call to it."""
        names = [each.name for each in self.report.methods]
        if method not in names:
            raise PaddockError(
                f"{method} is not among the methods: {', '.join(names) or 'forward'}"
            )
        return unpack_outputs(self.read("outputs.npz"), f"{method}.")
