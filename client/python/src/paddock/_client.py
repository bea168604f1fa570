import contextlib
import os
import tempfile
import uuid
import warnings
from pathlib import Path

from typing_extensions import Self, Unpack

from paddock._arrays import Arrays, pack, pack_labels
from paddock._connection import Connection
from paddock._data_sets import DataSet, is_data_set
from paddock._errors import ServiceError
from paddock._job import Job
from paddock._models import Model, PackedModel, inputs_of, pack_model
from paddock._options import Options, Upload, check_names, to_spec
from paddock._private_daemon import PrivateDaemon
from paddock._source import ask_ci, find_lineage, find_repository
from paddock.v1 import api_pb2, job_pb2


class Client:
    """A connection to a daemon, for many jobs.

    The arguments default to PADDOCK_SERVER, PADDOCK_TOKEN and PADDOCK_CA_FILE. With no server, it
    starts a private paddockd, which lasts until the client is closed.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        server = server or os.environ.get("PADDOCK_SERVER")
        self._daemon: PrivateDaemon | None = None
        if server:
            token = token or os.environ.get("PADDOCK_TOKEN", "")
            ca_file = ca_file or os.environ.get("PADDOCK_CA_FILE")
            self._connection = Connection(server, token.strip(), Path(ca_file) if ca_file else None)
        elif token or ca_file:
            raise TypeError("token and ca_file need a server: pass one, or set PADDOCK_SERVER")
        else:
            self._daemon = PrivateDaemon()
            self._connection = Connection(self._daemon.address, self._daemon.secret, None)

    def close(self) -> None:
        self._connection.close()
        if self._daemon:
            self._daemon.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, model: Model, inputs: Arrays = None, **options: Unpack[Options]) -> Job:
        """Starts a job that compiles the model, runs it and checks its outputs."""
        return self._submit(job_pb2.JobSpec.RUN, model, inputs, options)

    def compile(self, model: Model, inputs: Arrays = None, **options: Unpack[Options]) -> Job:
        """Starts a job that only compiles the model."""
        return self._submit(job_pb2.JobSpec.COMPILE, model, inputs, options)

    def job(self, id: str) -> Job:
        request = api_pb2.GetJobRequest(id=id)
        return Job(self._connection, self._connection.call("GetJob", request, job_pb2.Job))

    def targets(self) -> list[api_pb2.Target]:
        request = api_pb2.ListTargetsRequest()
        response = self._connection.call("ListTargets", request, api_pb2.ListTargetsResponse)
        return list(response.targets)

    def _default_project(self) -> str:
        """The repository's name if the token covers it. Otherwise the daemon chooses."""
        server = self._connection.call("GetServer", api_pb2.GetServerRequest(), api_pb2.Server)
        repository, covered = find_repository(), server.caller.projects
        return repository if not covered or repository in covered else ""

    def _submit(
        self, action: job_pb2.JobSpec.Action, model: Model, inputs: Arrays, options: Options
    ) -> Job:
        check_names(options)
        named = options.get("spec", job_pb2.JobSpec()).project or options.get("project")
        project = named or os.getenv("PADDOCK_PROJECT") or self._default_project()

        def upload(name: str, contents: bytes | Path) -> job_pb2.File:
            name = contents.name if isinstance(contents, Path) else name
            return job_pb2.File(name=name, blob=self._connection.upload(contents, project))

        spec = to_spec(options, upload)
        if self._daemon and spec.baseline.branch:
            do_without_history(spec)
        if spec.HasField("model") or spec.action not in (spec.ACTION_UNSPECIFIED, action):
            raise TypeError("the call gives the model and the action, so spec cannot")
        spec.project = project
        spec.action = action
        # A list holds the arguments of one call.
        if is_data_set(inputs) and not isinstance(inputs, list):
            inputs = DataSet(inputs, "inputs")
        packed = pack_model(model, inputs, options.get("calibration"))
        if packed.is_anonymous and spec.baseline.branch and not spec.model_name:
            raise ValueError(
                f"every model of the class {Path(packed.name).stem} would share one baseline: "
                "give this one a model_name"
            )
        spec.model.CopyFrom(upload(packed.name, packed.contents))
        if is_data_set(samples := options.get("calibration")):
            file, _ = upload_data_set(DataSet(samples, "calibration"), packed, spec, upload)
            spec.calibration.CopyFrom(file)
        if isinstance(inputs, DataSet):
            file, classes = upload_data_set(inputs, packed, spec, upload)
            spec.inputs.CopyFrom(file)
            if classes is not None and "expect_classes" not in options:
                spec.expected_classes.CopyFrom(upload("labels.npy", pack_labels(classes)))
        elif inputs is not None:
            spec.inputs.CopyFrom(upload("inputs.npz", pack(inputs, "input")))
        lineage = find_lineage(spec.source.commit, spec.baseline.branch)
        request = api_pb2.SubmitJobRequest(spec=spec, request_id=uuid.uuid4().hex, lineage=lineage)
        return Job(self._connection, self._connection.call("SubmitJob", request, job_pb2.Job))


def upload_data_set(
    data: DataSet, model: PackedModel, spec: job_pb2.JobSpec, upload: Upload
) -> tuple[job_pb2.File, Arrays]:
    """Returns the file, and a loader's classes. A dynamic batch that the spec leaves open is 1."""
    states = {state.input for state in spec.options.states}
    inputs = [
        each
        for index, each in enumerate(inputs_of(model) if data.is_loader else [])
        if states.isdisjoint((each.name, f"input_{index}"))
    ]
    with tempfile.TemporaryDirectory(prefix="paddock-") as folder:
        saved = data.save(Path(folder), [each.name for each in inputs])
        file = upload(saved.path.name, saved.path)
    fixed = {shape.input for shape in spec.options.shapes}
    for index, (each, shape) in enumerate(zip(inputs, saved.sample_shapes, strict=True)):
        is_open = each.has_dynamic_batch and fixed.isdisjoint((each.name, f"input_{index}"))
        if is_open and each.rank == len(shape) + 1:
            spec.options.shapes.add(input=each.name, dimensions=(1, *shape))
    return file, saved.classes


def do_without_history(spec: job_pb2.JobSpec) -> None:
    """For a private daemon. Only a build that cannot have a server may skip its baseline."""
    branch = spec.baseline.branch
    if not ask_ci().lacks_secrets:
        raise ValueError(
            f"a private daemon has no history, so {branch} has no baseline: "
            "name a server, or a report.json as the baseline"
        )
    warnings.warn(
        f"not compared with {branch}: CI gives a fork or Dependabot no token", stacklevel=1
    )
    spec.ClearField("baseline")


def finish(job: Job, check: bool) -> Job:
    """Waits, and fetches the artifacts while there is a connection."""
    try:
        job.wait(check=False)
    except KeyboardInterrupt:
        with contextlib.suppress(ServiceError):
            job.cancel()
        raise
    for name in job.artifacts:
        job.read(name)
    if command := job.message.report.execution.install_command:
        warnings.warn(
            "QEMU is missing, so no target ran the program, and the outputs are the host "
            f"evaluator's. Install it with: {command}",
            stacklevel=3,
        )
    return job.wait(check=check)


def run(
    model: Model,
    inputs: Arrays = None,
    *,
    server: str | None = None,
    check: bool = True,
    **options: Unpack[Options],
) -> Job:
    """Compiles the model, runs it on the target, and returns the finished job.

    `model` is a module, an ExportedProgram or the path of a model file. A module needs `inputs`;
    the others can do with seeded ones. With `check`, a job that fails raises JobFailedError.
    """
    with Client(server) as client:
        return finish(client.run(model, inputs, **options), check)


def compile(
    model: Model,
    inputs: Arrays = None,
    *,
    server: str | None = None,
    check: bool = True,
    **options: Unpack[Options],
) -> Job:
    """As `run`, but nothing is executed."""
    with Client(server) as client:
        return finish(client.compile(model, inputs, **options), check)
