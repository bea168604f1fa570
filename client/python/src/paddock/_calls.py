"""Calls to several methods of one module."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddock._arrays import is_array, leaves, to_numpy


class Calls:
    """Consecutive calls, each a method's name and its arguments.

    paddock.run(model, paddock.Calls([("reset",), ("step", x), ("step", y)]))

    As `expect`, each has the method's right results in place of its arguments.
    """

    def __init__(self, calls: Iterable[tuple[Any, ...] | str]) -> None:
        self._calls = [(call,) if isinstance(call, str) else tuple(call) for call in calls]
        if not self._calls or not all(call and isinstance(call[0], str) for call in self._calls):
            raise TypeError("Calls takes one or more tuples, each of a method's name and arguments")

    def examples(self) -> dict[str, tuple[Any, ...]]:
        """The arguments of the first call to each method."""
        return {call[0]: call[1:] for call in reversed(self._calls)}

    def arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        """As an .npz file holds them."""
        rows: dict[str, list[NDArray[Any]]] = {}
        for name, *arguments in self._calls:
            for index, leaf in enumerate(filter(is_array, leaves(arguments))):
                rows.setdefault(f"{name}.{prefix}_{index}", []).append(to_numpy(leaf))
        names = np.array([call[0] for call in self._calls])
        return {"calls": names} | {key: np.stack(arrays) for key, arrays in rows.items()}
