"""Tensors and arrays as the .npz files that a job takes."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

#: An .npz or .npy file; a tensor or array; or a tuple or dict of them, one for each argument; or
#: Calls.
Arrays: TypeAlias = Any


@runtime_checkable
class HasArrays(Protocol):
    def arrays(self, prefix: str) -> dict[str, NDArray[Any]]: ...


def is_array(value: object) -> bool:
    return hasattr(value, "__array__")


def to_numpy(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        # NumPy has no bfloat16, and float32 holds its values exactly.
        value = (value.float() if str(value.dtype) == "torch.bfloat16" else value).detach().cpu()
    return np.asarray(value)


def leaves(value: object) -> Iterator[object]:
    """In the order in which torch.export numbers them."""
    if isinstance(value, Mapping):
        value = tuple(value.values())
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def by_key(arrays: Arrays, prefix: str) -> dict[str, NDArray[Any]]:
    """Leaves out arguments that are no tensors, since exporting makes constants of them."""
    if isinstance(arrays, Mapping):
        keyed = arrays.items()
        if not any(isinstance(value, Mapping | tuple | list) for _, value in keyed):
            return {key: to_numpy(value) for key, value in keyed if is_array(value)}
    found = [to_numpy(leaf) for leaf in leaves(arrays) if is_array(leaf)]
    if not found:
        raise TypeError(
            f"expected tensors or NumPy arrays, but the {type(arrays).__name__} has none"
        )
    return {f"{prefix}_{index}": array for index, array in enumerate(found)}


def to_npz(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def pack(arrays: Arrays, prefix: str) -> bytes | Path:
    if isinstance(arrays, str | os.PathLike):
        return Path(arrays)
    return to_npz(
        arrays.arrays(prefix) if isinstance(arrays, HasArrays) else by_key(arrays, prefix)
    )


def pack_labels(labels: Arrays) -> bytes | Path:
    """Takes a list of numbers too."""
    if isinstance(labels, str | os.PathLike):
        return Path(labels)
    file = io.BytesIO()
    array = to_numpy(labels) if is_array(labels) else np.array([to_numpy(each) for each in labels])
    np.save(file, array)
    return file.getvalue()


def unpack_outputs(contents: bytes, prefix: str = "") -> tuple[NDArray[Any], ...]:
    with np.load(io.BytesIO(contents)) as file:
        count = sum(key.startswith(f"{prefix}output_") for key in file.files)
        return tuple(file[f"{prefix}output_{index}"] for index in range(count))
