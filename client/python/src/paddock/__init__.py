"""Compile and profile PyTorch models for Arm microcontrollers.

job = paddock.run(model, (example,), calibration=samples, budgets={"slow": 64 * 1024})
job.report.profile.cycles, job.outputs[0], job.pte
"""

from paddock._calls import Calls
from paddock._client import Client, compile, run
from paddock._errors import JobFailedError, PaddockError, ServiceError
from paddock._job import Job
from paddock._options import Options

__all__ = [
    "Calls",
    "Client",
    "Job",
    "JobFailedError",
    "Options",
    "PaddockError",
    "ServiceError",
    "compile",
    "run",
]
