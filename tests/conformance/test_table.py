"""Every export of the table, against PyTorch and against Arm's reference model."""

import os

import numpy as np
import pytest

from agreement import assert_agree
from programs import read_arrays
from reference import Program
from table.cache import one_in, saved_cases
from table.saved import Tolerance, float_tolerance

CASES = saved_cases()
REFUSED = [case for case in CASES if case.read_terms().refused]
COMPILED = [case for case in CASES if case not in REFUSED]
FLOAT = [case for case in COMPILED if not case.is_quantized]
QUANTIZED = [case for case in COMPILED if case.is_quantized]
CONTROL = [case for case in FLOAT if case.name.startswith("control/")]
NPUS = ("ethos-u55-128", "ethos-u65-256", "ethos-u85-256")
ON_NPUS = one_in(int(os.environ.get("PADDOCK_NPU_ONE_IN", "40")), QUANTIZED)


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def run_and_compare(paddock, case, target):
    results = paddock.run(case.model, "--target", target, "--input", case.inputs)
    graph, has_control_flow = results.report["graph"], results.report["profile"]["path"]
    assert (graph["partitions"] <= 1 or has_control_flow) and not graph["fallback_ops"]
    assert_agree(
        results.outputs, read_arrays(case.expected, "output"), case.read_terms().tolerances
    )
    return results


def assert_reference_model_agrees(results, case):
    terms, inputs = case.read_terms(), read_arrays(case.inputs, "input")
    program = Program(results.pte)
    assert program.partitions == [path.read_bytes() for path in results.partitions]
    if terms.calls == 1:
        outputs = program(*inputs)
    else:
        calls = [program(*call) for call in zip(*inputs, strict=True)]
        outputs = [np.stack(column) for column in zip(*calls, strict=True)]

    if "+FP" not in terms.target:
        tolerances = [Tolerance()] * len(outputs)
    elif case.is_quantized:  # The last bit of a float can decide how it is quantized.
        tolerances = terms.tolerances
    else:
        tolerances = list(map(float_tolerance, outputs))
    assert_agree(results.outputs, outputs, tolerances)


@over(COMPILED)
def test_tosa(paddock, case):
    results = run_and_compare(paddock, case, case.read_terms().target)
    assert_reference_model_agrees(results, case)


@over(one_in(20, COMPILED))
def test_tosa_1_1(paddock, case):
    results = run_and_compare(paddock, case, case.read_terms().target.replace("1.0", "1.1"))
    assert_reference_model_agrees(results, case)


@over(QUANTIZED + CONTROL + [case for case in one_in(5, FLOAT) if case not in CONTROL])
def test_cortex_m55(paddock, case):
    assert run_and_compare(paddock, case, "cortex-m55").report["output_check"]["passed"]


@pytest.mark.parametrize("target", NPUS)
@over(ON_NPUS)
def test_ethos_u(paddock, case, target):
    results = paddock.run(case.model, "--target", target, "--input", case.inputs)
    assert results.report["execution"]["driver"] == "ethos-u-emulator"
    assert results.report["output_check"]["passed"] and results.report["profile"]["complete"]
    expected = read_arrays(case.expected, "output")
    assert_agree(results.outputs, expected, case.read_terms().tolerances)


@over(REFUSED)
def test_refusal_names_the_operator(paddock, case):
    terms = case.read_terms()
    message = paddock.refusal("run", case.model, "--target", terms.target, "--input", case.inputs)
    assert terms.refused in message.replace(str(case.model), "")


@pytest.mark.parametrize("profile", ["INT", "FP"])
def test_the_table_has_every_operator_that_executorch_lists(profile):
    """A row counts with the operators of all its forms, since the quantizer replaces some."""
    from executorch.backends.arm.operator_support import tosa_profile_supported_op_lists as lists

    def base(name):
        """Without the overload and _copy, in which the Edge dialect differs from an export."""
        return name.split(".")[-2].removesuffix("_copy")

    def row(case):
        return case.name.rpartition("-")[0]

    listed = getattr(lists, f"TOSA_PRO_{profile}_SupportList")
    wanted = {base(op.__name__) for op in listed if "." in op.__name__}
    rows = {row(case) for case in COMPILED if profile in case.read_terms().target}
    operators = {op for case in COMPILED if row(case) in rows for op in case.read_terms().operators}
    assert wanted - {base(op) for op in operators if "." in op} == set()
