"""Calls to a daemon, repeated while the network fails."""

import hashlib
import io
import ipaddress
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TypeVar

import grpc
from google.protobuf.message import Message

from paddock._declarations import spelled
from paddock._errors import ServiceError
from paddock.v1 import api_pb2, job_pb2

T = TypeVar("T")
M = TypeVar("M", bound=Message)

CHUNK_BYTES = 1 << 20
# The pauses between tries, which add up to about the time that a daemon takes to restart.
BACK_OFF_SECONDS = (0.1, 0.2, 0.5, 1, 2, 4, 8)
CALL_SECONDS = 60


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def open_channel(server: str, ca_file: Path | None) -> grpc.Channel:
    scheme, _, address = server.rpartition("://")
    host, _, port = address.rpartition(":")
    if scheme not in ("", "grpc", "grpcs") or not host or not port.isdecimal():
        raise ValueError(f"{server!r} is not HOST:PORT, grpc://HOST:PORT or grpcs://HOST:PORT")
    options = [
        ("grpc.max_receive_message_length", -1),
        ("grpc.enable_http_proxy", int(not is_loopback(host))),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 2000),
    ]
    if scheme == "grpc" or (not scheme and is_loopback(host)):
        return grpc.insecure_channel(f"dns:///{address}", options)
    credentials = grpc.ssl_channel_credentials(ca_file.read_bytes() if ca_file else None)
    return grpc.secure_channel(f"dns:///{address}", credentials, options)


def path_of(method: str) -> str:
    return f"/paddock.v1.Paddock/{method}"


def serialize(message: Message) -> bytes:
    return message.SerializeToString()


class Connection:
    def __init__(self, server: str, token: str, ca_file: Path | None) -> None:
        self._server = server
        self._channel = open_channel(server, ca_file)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._max_upload_bytes = 0  # As the daemon last said.

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, request: Message, response: type[M]) -> M:
        stub = self._channel.unary_unary(path_of(method), serialize, response.FromString)
        return self._retrying(lambda: stub(request, timeout=CALL_SECONDS, metadata=self._metadata))

    def upload(self, contents: bytes | Path, project: str) -> job_pb2.Blob:
        """Sends the bytes, unless the project has them already."""

        def reopen() -> IO[bytes]:
            return contents.open("rb") if isinstance(contents, Path) else io.BytesIO(contents)

        def chunks() -> Iterator[bytes]:
            with reopen() as source:
                yield from iter(lambda: source.read(CHUNK_BYTES), b"")

        size = contents.stat().st_size if isinstance(contents, Path) else len(contents)
        if size > self._max_upload_bytes:  # The daemon may have been given a higher limit since.
            server = self.call("GetServer", api_pb2.GetServerRequest(), api_pb2.Server)
            self._max_upload_bytes = server.max_upload_bytes
        if size > self._max_upload_bytes:
            name = contents.name if isinstance(contents, Path) else "a file"
            limit = f"the daemon's --max-upload of {self._max_upload_bytes:,}"
            raise ServiceError(
                f"{name} has {size:,} bytes, more than {limit}", "RESOURCE_EXHAUSTED"
            )

        digest = hashlib.sha256()
        for chunk in chunks():
            digest.update(chunk)
        sha256 = digest.hexdigest()
        try:
            wanted = api_pb2.GetBlobRequest(sha256=sha256, project=project)
            return self.call("GetBlob", wanted, job_pb2.Blob)
        except ServiceError as error:
            if error.code != "NOT_FOUND":
                raise

        def requests() -> Iterator[api_pb2.UploadRequest]:
            yield api_pb2.UploadRequest(project=project, sha256=sha256, size_bytes=size)
            yield from (api_pb2.UploadRequest(chunk=chunk) for chunk in chunks())

        stub = self._channel.stream_unary(path_of("Upload"), serialize, job_pb2.Blob.FromString)
        return self._retrying(lambda: stub(requests(), metadata=self._metadata))

    def download(self, blob: job_pb2.Blob, project: str) -> bytes:
        parse = api_pb2.DownloadResponse.FromString
        stub = self._channel.unary_stream(path_of("Download"), serialize, parse)
        request = api_pb2.DownloadRequest(sha256=blob.sha256, project=project)
        contents = self._retrying(
            lambda: b"".join(part.chunk for part in stub(request, metadata=self._metadata))
        )
        if hashlib.sha256(contents).hexdigest() != blob.sha256:
            raise ServiceError(f"{self._server} sent a damaged file", "DATA_LOSS")
        return contents

    def watch_to_end(
        self, job: job_pb2.Job, timeout: float | None, on_change: Callable[[job_pb2.Job], None]
    ) -> job_pb2.Job:
        stub = self._channel.unary_stream(path_of("WatchJob"), serialize, job_pb2.Job.FromString)
        deadline = None if timeout is None else time.monotonic() + timeout

        def follow() -> None:
            nonlocal job
            left = None if deadline is None else deadline - time.monotonic()
            request = api_pb2.WatchJobRequest(id=job.id, after_revision=job.revision)
            for revision in stub(request, timeout=left, metadata=self._metadata):
                job = revision
                on_change(job)

        self._retrying(follow, progress=lambda: job.revision)
        return job

    def _retrying(self, attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
        """Every call is safe to repeat. Progress renews the patience."""
        pauses = iter(BACK_OFF_SECONDS)
        while True:
            start = progress()
            try:
                return attempt()
            except grpc.RpcError as error:
                if progress() != start:
                    pauses = iter(BACK_OFF_SECONDS)
                pause = next(pauses, None)
                if error.code() != grpc.StatusCode.UNAVAILABLE or pause is None:
                    raise self._explain(error) from None
            time.sleep(pause)

    def _explain(self, error: grpc.RpcError) -> ServiceError:
        message = spelled(error.details() or error.code().name)
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            message = (
                f"{self._server} is unavailable: {message}\nCheck the address and that paddockd "
                "runs. If its certificate is private, name its authority in PADDOCK_CA_FILE."
            )
        return ServiceError(message, error.code().name)
