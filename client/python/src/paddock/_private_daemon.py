import importlib.util
import shutil
import subprocess

from paddock._errors import ServiceError


def find_daemon() -> tuple[str, dict[str, str] | None]:
    """The wheel's own paddockd and its environment, or for the client alone the one on PATH."""
    if importlib.util.find_spec("paddock_programs"):
        import paddock_programs

        return str(paddock_programs.PROGRAMS / "paddockd"), paddock_programs.environment()
    if program := shutil.which("paddockd"):
        return program, None
    raise ServiceError(
        "no server is named, and this client has no paddockd, nor is one on PATH\n"
        "Pass server='HOST:PORT', set PADDOCK_SERVER, or install the wheel of `make package`."
    )


class PrivateDaemon:
    """A paddockd with a temporary store. It stops when its input closes, so it dies with us."""

    def __init__(self) -> None:
        program, environment = find_daemon()
        # In a session of its own, it survives the Ctrl-C that interrupts a notebook's cell.
        self._process = subprocess.Popen(
            [program, "--private"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
            start_new_session=True,
        )
        assert self._process.stdout is not None
        greeting = self._process.stdout.readline().split()
        if len(greeting) != 3 or greeting[0] != "grpc":
            self.stop()
            raise ServiceError(f"{program} did not start, or is older than this client")
        # Other users of the machine can dial the address, but every call needs the secret.
        _, self.address, self.secret = greeting

    def stop(self) -> None:
        if self._process.returncode is None:
            # A forked process, such as a DataLoader's worker, may hold its input open.
            self._process.terminate()
            self._process.communicate()
