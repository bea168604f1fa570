"""Builds what the wheels hold beside their sources.

Both get the messages, paddock.v1 and paddock._formats, which the type checker gets by running this
file. The wheel of the repository's root also gets the programs and firmware.
"""

import os
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.core import load_toml
from hatchling.metadata.plugin.interface import MetadataHookInterface

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROTOS = [f"paddock/v1/{name}.proto" for name in ("api", "job", "option", "report")]
TARGETS = ["paddock", "paddockd", "paddock-worker", "dashboard"]
HOW_TO_BUILD = (
    "Paddock did not build from source: {}\n"
    "On Debian 12, `make packages` in a clone installs what it needs. To do without a compiler, "
    "install the wheel of `make package`, or the client alone from client/python."
)


def generate_messages() -> None:
    outputs = [f"--{kind}_out={HERE / 'src'}" for kind in ("python", "pyi")]
    folders = ["-I.", "-Ipaddock/_formats=../core/formats/onnx"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", *folders, *outputs]
    protos = [*PROTOS, "paddock/_formats/onnx.proto"]
    subprocess.run([*protoc, *protos], cwd=ROOT / "proto", check=True)
    for package in ("v1", "_formats"):
        (HERE / "src/paddock" / package / "__init__.py").touch()


def build_programs() -> Path:
    """Returns the tree that they are installed in."""
    prefix = ROOT / "build/wheel"
    steps = (
        ["--preset", "default"],
        ["--build", "build", "--target", *TARGETS],
        ["--install", "build", "--prefix", str(prefix), "--strip"],
    )
    try:
        for step in steps:
            subprocess.run(["cmake", *step], cwd=ROOT, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(HOW_TO_BUILD.format(error)) from None
    return prefix


class ContentsHook(BuildHookInterface[Any]):
    def initialize(self, _version: str, build_data: dict[str, Any]) -> None:
        generate_messages()
        build_data["dependencies"].append(f"protobuf>={version('protobuf')}")
        if not self.config.get("programs"):
            return
        installed = Path(os.getenv("PADDOCK_INSTALLED_TREE") or build_programs())
        for folder in ("bin", "share"):
            build_data["force_include"][str(installed / folder)] = f"paddock_programs/{folder}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")


class ClientMetadataHook(MetadataHookInterface):
    """The root's wheel has the client's version and requirements."""

    def update(self, metadata: dict[str, Any]) -> None:
        client = load_toml(str(HERE / "pyproject.toml"))["project"]
        metadata.update({key: client[key] for key in metadata["dynamic"]})


if __name__ == "__main__":
    generate_messages()
