"""Writes a folder of sound inputs for each fuzzer.

seeds.py FOLDER

Where the conformance tests have left their exports, one in ten of those joins the generated models.
"""

from __future__ import annotations

import io
import json
import os
import struct
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

import networks
import onnx_control_flow
import onnx_models
import tflite_control_flow
from archives import GRAPH, SAMPLE_INPUTS
from programs import ROOT, Cli, daemon
from tflite_cases import CASES
from tflite_models import RandomGraph

Seeds = Iterator[tuple[str, bytes]]
LARGEST_BYTES = 40_000

TEXTS = {
    "buffer_csv": [
        "id,lower,upper,size\nb1,0,3,4\nb2,3,9,4\nb3,0,9,4\n",
        '\ufeffid,start,end,size,alignment,offset,gaps\r\n"a,b",0,9,8,4,16,2-4\r\nc,1,2,4,1,,\r\n',
    ],
    "quantity": ["4096", "0x10000", "1.5MiB", "64k", "250_000"],
    "target_file": [
        """{"name": "board", "extends": "cortex-m55", "regions": [
            {"name": "fast", "capacity": "64KiB"},
            {"name": "psram", "mem_id": 4, "capacity": 4096, "alignment": 32, "fast": true}]}"""
    ],
    "tosa_spec": ["TOSA-1.0+INT+int16+int4+u55", "TOSA-1.1+FP+bf16+8k", "TOSA-1.0+INT+FP+none"],
}


def arrays() -> Seeds:
    values = np.arange(6).reshape(2, 3)
    for array in (values.astype(np.float32), values.astype(">i4").T, values > 2):
        for save in (np.save, np.savez, np.savez_compressed):
            file = io.BytesIO()
            save(file, array)
            yield "npz_file", file.getvalue()


def onnx_files() -> Seeds:
    """With ONNX's own cases where they are installed, which have most operators."""
    for make in (
        onnx_models.classifier,
        onnx_models.quantized,
        onnx_models.recurrent,
        onnx_models.branching,
        onnx_control_flow.nested_branches,
        onnx_control_flow.doubling,
        onnx_control_flow.growing,
    ):
        yield "onnx_file", make().SerializeToString()
    for case in sorted(Path("/usr/share/libonnx-testdata/data/node").glob("*"))[::2]:
        model = onnx.load(case / "model.onnx")
        # Axes and shapes become constants, since the fuzzer gives no inputs.
        for index, port in enumerate(model.graph.input):
            if port.type.tensor_type.elem_type == onnx.TensorProto.INT64:
                tensor = onnx.load_tensor(case / "test_data_set_0" / f"input_{index}.pb")
                tensor.name = port.name
                model.graph.initializer.append(tensor)
        yield "onnx_file", model.SerializeToString()


def tflite_files() -> Seeds:
    flows = tflite_control_flow.nested_branches, tflite_control_flow.loop_on_the_data
    for dtypes, build in [*CASES.values(), *((("float32", "int8"), flow) for flow in flows)]:
        for dtype in dtypes:
            graph = RandomGraph(0, dtype)
            outputs = build(graph)
            graph.outputs = outputs if isinstance(outputs, list) else [outputs]
            yield "tflite_file", graph.to_bytes()


def models(scratch: Path) -> Iterator[Path]:
    for quantized in (False, True):
        yield networks.deep(2, quantized).save(scratch / "model.pt2")
        yield networks.separable(5, [2, 4], quantized).save(scratch / "model.pt2")
    yield from sorted((ROOT / "tests" / "conformance" / "releases").glob("*/*.pt2"))
    cases = Path(os.environ.get("PADDOCK_CASES", ROOT / ".cache" / "cases"))
    yield from sorted(cases.glob("*/*/model.pt2"))[::10]


def entries_as_text(model: Path) -> bytes:
    """Leaves out what is bulky and never read, where mutations would be wasted."""

    def lean(fields: dict[str, object]) -> dict[str, object]:
        return {k: v for k, v in fields.items() if k not in ("from_node", "torch_fn", "custom")}

    with zipfile.ZipFile(model) as archive:
        entries = {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}
    graph = json.dumps(json.loads(entries[GRAPH], object_hook=lean), separators=(",", ":"))
    entries |= {GRAPH: graph.encode(), SAMPLE_INPUTS: b""}
    return b"".join(b"\n@@ %s\n%s" % (name.encode(), data) for name, data in entries.items())


def payload_in(pte: bytes) -> bytes:
    start = pte.index(b"PDCK")
    (size,) = struct.unpack_from("<I", pte, start + 8)
    return pte[start : start + size]


def compiled(model: Path, server: str) -> Seeds:
    """What compiling leaves behind; nothing for a model that is refused."""
    with tempfile.TemporaryDirectory() as folder:
        tosa, firmware = Path(folder, "TOSA-1.0+INT+FP+int16"), Path(folder, "cortex-m55")
        for out in (tosa, firmware):
            options = ("--target", out.name, "--dump-ir", "--server", server, "--out", out)
            Cli(out)("compile", model, *options)
        for name, pattern in (("tosa_file", "*.tosa"), ("pte_file", "*.pte"), ("ir_text", "ir/*")):
            yield from ((name, path.read_bytes()) for path in sorted(tosa.glob(pattern)))
        yield from (("payload", payload_in(path.read_bytes())) for path in firmware.glob("*.pte"))


def seeds() -> Seeds:
    yield from ((name, text.encode()) for name, texts in TEXTS.items() for text in texts)
    yield from arrays()
    yield from onnx_files()
    yield from tflite_files()
    with tempfile.TemporaryDirectory() as scratch, daemon(workers=0) as server:
        for model in models(Path(scratch)):
            yield "pt2_archive", model.read_bytes()
            yield "pt2_entries", entries_as_text(model)
            yield from compiled(model, server)


def main(root: Path) -> None:
    for index, (fuzzer, seed) in enumerate(seeds()):
        if len(seed) <= LARGEST_BYTES:
            (root / fuzzer).mkdir(parents=True, exist_ok=True)
            (root / fuzzer / f"seed_{index}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
