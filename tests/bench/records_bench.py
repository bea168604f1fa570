"""MLPerf Tiny's models on each record holder's board: modelled cycles beside published ones.

PADDOCK_MLPERF_TINY has the four int8 models of mlcommons/tiny, as NAME.tflite or NAME/model.tflite.
Their names are ad, ic, kws and vww.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

from programs import Cli
from tables import NETWORKS, heading, mlperf_tiny, row

# The fewest cycles that anyone has published for each network, as measured on the board, and the
# most that the geometric mean of ours over them may be. They are from MLPerf Tiny v1.1 to v1.3,
# except the Alif E8's, which are from rascani's fork of alif_ml-embedded-evaluation-kit.
RECORDS = {
    "nucleo-g0b1re": ((30_370_000, 97_410_000, 90_520_000, 2_617_000), 1.0),
    "nucleo-l4r5zi": ((5_182_466, 19_815_059, 10_671_410, 486_196), 1.0),
    "nucleo-u575zi-q": ((4_639_160, 16_685_786, 9_482_605, 494_549), 1.0),
    "nucleo-h7a3zi-q": ((3_168_998, 11_436_507, 6_665_238, 303_302), 1.0),
    "alif-e8": ((2_115_966, 5_450_871, 7_774_827, 458_240), 0.55),
    "ek-ra8d1": ((1_663_138, 4_069_590, 6_428_715, 254_758), 0.6),
}
WORST = 1.1  # For any one network.


def compare(paddock: Cli, models: dict[str, Path], board: str) -> bool:
    published, limit = RECORDS[board]
    reports = [paddock.run(models[name], "--target", board).report for name in NETWORKS]
    modelled = [int(report["profile"]["cycles"]) for report in reports]
    ratios = [ours / theirs for ours, theirs in zip(modelled, published, strict=True)]
    mean = statistics.geometric_mean(ratios)
    heading(f"{board}, cycles", *NETWORKS, "mean", "limit")
    row("published, measured on the board", *(f"{cycles:,}" for cycles in published))
    row("Paddock, modelled", *(f"{cycles:,}" for cycles in modelled))
    figures = (f"{figure:.2f}" for figure in (*ratios, mean, limit))
    return row("modelled over published", *figures, holds=mean <= limit and max(ratios) <= WORST)


def main() -> int:
    if not (models := mlperf_tiny()):
        return 0
    with tempfile.TemporaryDirectory() as folder:
        paddock = Cli(Path(folder))
        verdicts = [compare(paddock, models, board) for board in RECORDS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
