"""A model whose methods share a state, and what it computes."""

import numpy as np

from archives import CONSTANTS, GRAPH, WEIGHTS, Archive, write_archive

SHAPE = (1, 8, 4, 6)
RANDOM = np.random.default_rng(0)
FIRST = RANDOM.normal(size=SHAPE).astype(np.float32)
MIX = (RANDOM.normal(size=(8, 8, 1, 1)) / 6).astype(np.float32)


def method_entries(name, first=FIRST):
    """The convolution makes `step` keep the state channels-last, which the others must follow."""
    net = Archive(*SHAPE)
    state, mix = net.weight(first), net.weight(MIX)
    if name in ("step", "look"):
        mixed = net.call("aten.conv2d.default", SHAPE, input=state, weight=mix)
    if name == "step":
        total = net.call("aten.add.Tensor", SHAPE, self_=mixed, other=net.input)
        net.call("aten.copy_.default", SHAPE, self_=state, src=total)
        net.call("aten.conv2d.default", SHAPE, input=total, weight=mix)
    elif name == "reset":
        net.call("aten.zero_.default", SHAPE, self_=state)
    elif name == "write":
        net.call("aten.copy_.default", SHAPE, self_=state, src=net.input)
    elif name == "read":
        net.call("aten.clone.default", SHAPE, self_=state)
    entries = net.entries()
    module = entries[GRAPH]["graph_module"]
    if name not in ("step", "write"):
        module["graph"]["inputs"].pop()
        module["signature"]["input_specs"].pop()
    if name in ("reset", "write"):
        module["graph"]["outputs"], module["signature"]["output_specs"] = [], []
    for tensor in entries[WEIGHTS]["config"].values():
        stored = entries.pop(f"data/weights/{tensor['path_name']}")
        tensor["path_name"] += f"_{name}"
        entries[f"data/weights/{tensor['path_name']}"] = stored
    for key in (GRAPH, WEIGHTS, CONSTANTS):
        folder, _, file = key.rpartition("/")
        entries[f"{folder}/{file.replace('model', name)}"] = entries.pop(key)
    return entries


def save_methods(path, names=("reset", "step", "read", "write", "look")):
    return write_archive(
        path, {key: each for name in names for key, each in method_entries(name).items()}
    )


def mixed(x):
    return np.einsum("oi,bihw->bohw", MIX[:, :, 0, 0], x)


def simulate(calls):
    """The arrays of the calls' inputs, and of their right outputs."""
    random, state, inputs, outputs = np.random.default_rng(1), FIRST, {}, {}
    for name in calls:
        if name in ("step", "write"):
            x = random.normal(size=SHAPE).astype(np.float32)
            inputs.setdefault(f"{name}.input_0", []).append(x)
            state = x if name == "write" else mixed(state) + x
        if name == "reset":
            state = np.zeros_like(state)
        elif name != "write":
            outputs.setdefault(f"{name}.output_0", []).append(
                state if name == "read" else mixed(state)
            )
    return {"calls": calls, **inputs}, outputs
