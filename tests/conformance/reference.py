"""Runs a TOSA .pte with none of Paddock's code.

ExecuTorch reads the file, Arm's reference model runs each partition, and NumPy stands in for the
portable kernels at the edges and in loops. Tensors lie at their planned offsets, so a wrong plan
shows too.
"""

import math
from pathlib import Path

import numpy as np
import tosa_reference_model
from executorch.exir import schema
from executorch.exir._serialize._program import deserialize_pte_binary
from tosa.TosaGraph import TosaGraph

DTYPES = {
    schema.ScalarType.BOOL: np.bool_,
    schema.ScalarType.BYTE: np.uint8,
    schema.ScalarType.CHAR: np.int8,
    schema.ScalarType.SHORT: np.int16,
    schema.ScalarType.INT: np.int32,
    schema.ScalarType.LONG: np.int64,
    schema.ScalarType.HALF: np.float16,
    schema.ScalarType.FLOAT: np.float32,
    schema.ScalarType.DOUBLE: np.float64,
}


def quantize(x, scale, zero_point, least, most, *_):
    return np.clip(np.rint(x * np.float32(1 / scale)) + zero_point, least, most)


def dequantize(x, scale, zero_point, *_):
    return (x.astype(np.int64) - zero_point).astype(np.float32) * np.float32(scale)


def put_rows(rows, indices, values, *_):
    rows[tuple(indices)] = values
    return rows


# Each takes the operator's arguments and returns what belongs in the last of them.
KERNELS = {
    "quantized_decomposed::quantize_per_tensor": quantize,
    "quantized_decomposed::dequantize_per_tensor": dequantize,
    "dim_order_ops::_to_dim_order_copy": lambda x, *_: x,
    "aten::permute_copy": lambda x, axes, *_: x.transpose(axes),
    "aten::view_copy": lambda x, shape, *_: x.reshape(shape),
    "aten::full": lambda shape, value, *_: np.full(shape, value),
    "aten::add": lambda a, b, alpha, *_: a + alpha * b,
    "aten::sub": lambda a, b, alpha, *_: a - alpha * b,
    "aten::gt": lambda a, b, *_: a > b,
    "aten::ge": lambda a, b, *_: a >= b,
    "aten::index_select": lambda x, axis, indices, *_: x.take(indices, axis),
    "aten::index_put_": put_rows,
}


def run_partition(partition: bytes, inputs: list[np.ndarray]) -> list[np.ndarray]:
    """Returns the bytes of each output."""
    outputs, status = tosa_reference_model.run(partition, inputs, tosa_level="EIGHTK")
    assert status == tosa_reference_model.GraphStatus.TOSA_VALID, status
    return outputs


class Program:
    def __init__(self, path: Path):
        self.file = deserialize_pte_binary(path.read_bytes())
        (self.plan,) = self.file.program.execution_plan
        self.arenas = [bytearray(b"\xa5" * size) for size in self.plan.non_const_buffer_sizes]
        self.values = [self._load(value.val) for value in self.plan.values]

    @property
    def partitions(self) -> list[bytes]:
        data = self.file.program.backend_delegate_data
        return [data[delegate.processed.index].data for delegate in self.plan.delegates]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        for index, array in zip(self.plan.inputs, inputs, strict=True):
            self.values[index][...] = array
        instructions, position = self.plan.chains[0].instructions, 0
        while position < len(instructions):
            call = instructions[position].instr_args
            position += 1
            if isinstance(call, schema.DelegateCall):
                self._call_delegate(call)
            elif isinstance(call, schema.JumpFalseCall):
                if not np.all(self.values[call.cond_value_index]):
                    position = call.destination_instruction
            else:
                arguments = [self._argument(index) for index in call.args]
                arguments[-1][...] = KERNELS[self.plan.operators[call.op_index].name](*arguments)
        return [self.values[index].copy() for index in self.plan.outputs]

    def _argument(self, index):
        if isinstance(self.plan.values[index].val, schema.OptionalTensorList):
            return [self.values[item] for item in self.values[index]]
        return self.values[index]

    def _call_delegate(self, call):
        partition = self.partitions[call.delegate_index]
        arguments = [self._in_memory_order(index) for index in call.args]
        count = TosaGraph.GetRootAs(partition).Regions(0).Blocks(0).InputsLength()
        results = run_partition(partition, [array.copy() for array in arguments[:count]])
        for output, result in zip(arguments[count:], results, strict=True):
            output[...] = np.frombuffer(result.tobytes(), output.dtype).reshape(output.shape)

    def _in_memory_order(self, index):
        return self.values[index].transpose(self.plan.values[index].val.dim_order)

    def _load(self, value):
        """A scalar as it is, or a tensor as a view of its bytes with its axes in logical order."""
        if isinstance(value, schema.IntList):
            return [self.plan.values[index].val.int_val for index in value.items]
        if not isinstance(value, schema.Tensor):
            return next(iter(vars(value).values()), None)
        dtype, order = DTYPES[value.scalar_type], list(value.dim_order)
        shape = [value.sizes[axis] for axis in order]
        if place := value.allocation_info:
            arena = self.arenas[place.memory_id]
            array = np.frombuffer(arena, dtype, math.prod(shape), place.memory_offset)
        else:
            array = np.empty(math.prod(shape), dtype)
        if value.data_buffer_idx:
            buffers = self.file.mutable_data if place else self.file.program.constant_buffer
            array[...] = np.frombuffer(buffers[value.data_buffer_idx].storage, dtype, array.size)
        return array.reshape(shape).transpose(np.argsort(order).tolist())
