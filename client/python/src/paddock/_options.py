"""The keyword arguments of a job, and the spec that they stand for."""

import difflib
import functools
import numbers
import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from paddock._arrays import Arrays, pack, pack_labels
from paddock._data_sets import is_data_set
from paddock._declarations import OPTIONS, Option
from paddock._source import find_source, plain_branch
from paddock.v1.job_pb2 import Budget, File, JobSpec, Placement

Upload = Callable[[str, bytes | Path], File]

DEFAULT_MAX_REGRESSION = 0.02
SHARES = ("top1", "top1_agreement")
MILLIONTHS = 1_000_000
# `to_spec` and the client read these themselves, as they take more than their fields' types say.
READ_APART = (
    *("inputs", "calibration", "expect", "expect_classes"),
    *("baseline", "max_regression", "accept", "project", "branch", "commit"),
)


class Options(TypedDict, total=False):
    """docs/options.md says what each means."""

    target: str
    target_file: str | os.PathLike[str]
    io: Literal["float", "int8", "int16"]
    shapes: Mapping[str, Sequence[int]]
    #: For an input, the output that it takes at the next call.
    states: Mapping[str, str]
    main_method: str
    tosa_dev_mode: bool | None
    #: Counts, bytes, and for latency nanoseconds. For top1 and top1_agreement, the least fraction.
    budgets: Mapping[str, float]
    emit_c: bool
    library_kernels: bool
    dump_ir: bool
    no_remedies: bool

    #: Capacities in bytes.
    regions: Mapping[str, int]
    #: A region for each pattern, or "slow@0x400" to pin a tensor.
    placements: Mapping[str, str]
    #: The regions that each operator's results stay out of.
    bars: Mapping[str, str | Sequence[str]]
    unplanned_inputs: bool
    unplanned_outputs: bool
    disabled_savings: Sequence[
        Literal["alias", "in-place", "overlap", "fuse", "reorder", "split", "all"]
    ]

    system_config: str
    memory_mode: str
    vela_config: str | os.PathLike[str]
    optimize: Literal["speed", "size"]

    #: Arrays with a leading axis of samples, a DataLoader, a folder, a list of the inputs of many
    #: calls, or "random".
    calibration: Arrays | Iterable[Arrays]
    ranges: Literal["min-max", "histogram"]
    precision: Literal["int8", "int16", "auto"]
    #: By a pattern of module paths. The last that matches counts.
    module_precisions: Mapping[str, Literal["int8", "int16", "float"]]
    int16_modules: Sequence[str]
    weights: Literal["int8", "int4", "auto"]
    module_weights: Mapping[str, Literal["int8", "int4"]]
    min_sqnr: float
    expect: Arrays
    #: The right class for each call of the inputs: an array, a list or an .npy file. By default a
    #: DataLoader's labels, which None leaves out.
    expect_classes: Arrays

    project: str
    model_name: str
    branch: str
    commit: str
    #: A branch, or a report.json.
    baseline: str | os.PathLike[str]
    #: A fraction: 0.02 is 2%, and the default.
    max_regression: float
    #: A regression from the branch is intended.
    accept: bool

    #: How many of the calls a target runs. The host evaluator computes the rest.
    target_calls: int | Literal["all"]
    labels: Sequence[str]
    repeats: int
    require_target: bool
    priority: int
    no_cache: bool
    #: Merged over all of the above.
    spec: JobSpec


def check_names(options: Options) -> None:
    for name in options.keys() - Options.__annotations__.keys():
        similar = difflib.get_close_matches(name, Options.__annotations__, n=1)
        raise TypeError(f"no option {name!r}" + "".join(f"; try {each!r}" for each in similar))


def enum_numbers(name: str, word: str, choices: Sequence[str], field: Any) -> list[int]:
    if word not in choices:
        raise ValueError(f"{name} is {word!r}, and must be one of {', '.join(choices)}")
    words = [each for each in choices if each != "all"] if word == "all" else [word]
    return [field.enum_type.values_by_name[each.upper().replace("-", "_")].number for each in words]


def whole(name: str, value: object) -> int:
    """Takes 2e6 too, which protobuf would refuse without naming the option."""
    if not isinstance(value, numbers.Real) or value < 0 or value % 1 != 0:
        raise ValueError(
            f"{name} is {value!r}, and must be a whole number: "
            "bytes as in 64 * 1024, a count, or for latency nanoseconds"
        )
    return int(float(value))


def budget_limit(name: str, value: float) -> int:
    if name not in SHARES:
        return whole(f"budgets[{name!r}]", value)
    if not isinstance(value, numbers.Real) or not 0 <= value <= 1:
        raise ValueError(f"budgets[{name!r}] is {value!r}, and must be a fraction: 0.9 is 90%")
    return round(float(value) * MILLIONTHS)


def within_range(option: Option, value: Any) -> int:
    least, most = option.declared.least, option.declared.most
    takes_all = option.declared.form.endswith("|all")
    if takes_all and value == "all":
        return most
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        wanted = ("'all' or " if takes_all else "") + f"{least:,} to {most:,}"
        raise ValueError(f"{option.keyword} is {value!r}, and must be {wanted}")
    return int(value)


def as_list(names: Sequence[str]) -> list[str]:
    """A lone string is one name, not its letters."""
    return [names] if isinstance(names, str) else list(names)


def set_field(owner: Any, field: Any, option: Option, name: str, value: Any) -> None:
    """By the field's type. Errors call the value `name`."""
    values: list[Any] = as_list(value) if field.is_repeated else [value]
    if field.enum_type:
        choices = option.declared.choices
        values = [each for word in values for each in enum_numbers(name, word, choices, field)]
    elif field.type == field.TYPE_UINT64:
        values = [whole(name, value)]
    elif field.type in (field.TYPE_INT32, field.TYPE_UINT32):
        values = [within_range(option, value)]
    elif option.declared.form.startswith("FILE"):
        values = [Path(value).read_text(encoding="utf-8-sig")]
    try:
        if field.is_repeated:
            getattr(owner, field.name).extend(values)
        else:
            setattr(owner, field.name, values[0])
    except TypeError as error:
        raise TypeError(f"{name} is {value!r}: {error}") from None


def set_entry(entry: Any, option: Option, key: str, value: Any) -> None:
    """One item of a dictionary goes to the first two fields of a message."""
    key_field, value_field = entry.DESCRIPTOR.fields[:2]
    name = f"{option.keyword}[{key!r}]"
    setattr(entry, key_field.name, key)
    if isinstance(entry, Budget):
        entry.limit = budget_limit(key, value)
    elif isinstance(entry, Placement):
        entry.region, pinned, offset = value.partition("@")
        if pinned and not re.fullmatch(r"0|[1-9]\d*|0x[\da-fA-F]+", offset):
            raise ValueError(f"{name} is {value!r}, and its offset must be like 1024 or 0x400")
        if pinned:
            entry.offset = int(offset, 0)
    else:
        set_field(entry, value_field, option, name, value)


def set_option(spec: JobSpec, option: Option, value: Any) -> None:
    owner = functools.reduce(getattr, option.path, spec)
    if not option.field.message_type:
        set_field(owner, option.field, option, option.keyword, value)
        return
    if not isinstance(value, Mapping):
        raise TypeError(f"{option.keyword} is {value!r}, and must be a dictionary")
    for key, given in value.items():
        for each in as_list(given) if option.declared.names_may_repeat else [given]:
            set_entry(getattr(owner, option.field.name).add(), option, key, each)


def set_data_files(spec: JobSpec, options: Options, upload: Upload) -> None:
    samples = options.get("calibration")
    if isinstance(samples, str) and samples == "random":
        spec.options.quantize.random_calibration = True
    elif samples is not None and not is_data_set(samples):
        spec.calibration.CopyFrom(upload("calibration.npz", pack(samples, "input")))
    if "expect" in options:
        spec.expected.CopyFrom(upload("expected.npz", pack(options["expect"], "output")))
    if options.get("expect_classes") is not None:
        labels = pack_labels(options["expect_classes"])
        spec.expected_classes.CopyFrom(upload("classes.npy", labels))


def set_baseline(spec: JobSpec, options: Options, upload: Upload) -> None:
    baseline = options.get("baseline")
    if baseline is None:
        if "max_regression" in options or options.get("accept"):
            name = "accept" if options.get("accept") else "max_regression"
            raise TypeError(f"{name} needs a baseline, such as baseline='main'")
        return
    if isinstance(baseline, str) and not baseline.endswith(".json"):
        spec.baseline.branch = plain_branch(baseline)
        spec.baseline.accept = options.get("accept", False)
    else:
        spec.baseline.report.CopyFrom(upload("report.json", Path(baseline)))
        # Nothing would remember the acceptance, so the merge would fail.
        if options.get("accept"):
            warnings.warn(f"accept does not apply to a file; replace {baseline}", stacklevel=1)
    margin = options.get("max_regression", DEFAULT_MAX_REGRESSION)
    # Someone who means 2% and writes 2 would have no gate.
    if not 0 <= margin < 1:
        raise ValueError(f"max_regression is {margin}, and must be a fraction: 0.02 is 2%")
    spec.baseline.max_regression = margin


def to_spec(options: Options, upload: Upload) -> JobSpec:
    """All but the project, the action, the model, its inputs and any data set."""
    spec = JobSpec()
    for option in OPTIONS.values():
        value = options.get(option.keyword)
        if value is not None and option.keyword not in READ_APART:
            set_option(spec, option, value)
    set_data_files(spec, options, upload)
    set_baseline(spec, options, upload)
    source = find_source(options.get("branch"), options.get("commit"), spec.baseline.branch)
    spec.source.CopyFrom(source)
    if "spec" in options:
        spec.MergeFrom(options["spec"])
    return spec
