"""A sample of ExecuTorch's own operator tests. `make operators` runs them all."""

import pytest

from operators.cache import name_of, saved_cases
from operators.trials import ACCEPTED, Verdict, in_float, quantized
from table.cache import one_in

FILES = ["common/div", "common/convtranspose1d", "common/rsqrt", "arm/var", "arm/remainder"]
CASES = [case for case in one_in(4, saved_cases(FILES)) if case.expected.exists()]


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_on_cortex_m55(case):
    outcome = in_float(case)
    assert outcome.verdict is Verdict.RIGHT, outcome
    outcome = quantized(case)
    assert outcome.verdict in ACCEPTED, outcome
