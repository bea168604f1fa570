"""A sample of ExecuTorch's own operator tests. `make operators` runs them all."""

import pytest

from operators.cache import name_of, saved_cases
from operators.pytorch import load, neighbours, steps_explain
from operators.trials import ACCEPTED, FLOOR_DB, Verdict, in_float, quantized
from programs import read_arrays
from table.cache import one_in

FILES = ["common/div", "common/convtranspose1d", "common/rsqrt", "arm/var", "arm/remainder"]
CASES = [case for case in one_in(4, saved_cases(FILES)) if case.expected.exists()]


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_on_cortex_m55(case):
    outcome = in_float(case)
    assert outcome.verdict is Verdict.RIGHT, outcome
    outcome = quantized(case)
    assert outcome.verdict in ACCEPTED, outcome


@pytest.mark.parametrize(
    ("file", "error", "is_excused"),
    [("common/floor", 0, True), ("common/floor", 3, False), ("common/exp", 0, False)],
)
def test_only_the_steps_of_a_function_excuse_an_error(file, error, is_excused):
    case = max(saved_cases([file]), key=lambda case: case.inputs.stat().st_size)
    nearby = load(case)(neighbours(read_arrays(case.inputs, "input"))[0])
    assert steps_explain(case, [output + error for output in nearby], FLOOR_DB) == is_excused
