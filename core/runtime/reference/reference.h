// The reference kernels: every TOSA and boundary operator, for the host and for the firmware.
//
// Integer results are those of Arm's reference model, bit for bit. Where TOSA leaves a result
// unpredictable, sums and products wrap, RESCALE saturates, a shift by the width or more shifts
// every bit out, and the last of several SCATTER updates to a row wins. The kernels use no heap, no
// scratch and under 1 KiB of stack. core/eval/encode.h makes their parameters, which they trust.
#pragma once

#include <stdint.h>

#include "core/runtime/tensor.h"

namespace paddock::runtime::reference {

// The numbers are stored in programs; new kernels go at the end.
enum class Opcode : uint8_t {
  // Elementwise. The output may be an operand with as many elements, of the same size or larger.
  Abs,
  Add,
  ArithmeticRightShift,
  BitwiseAnd,
  BitwiseNot,
  BitwiseOr,
  BitwiseXor,
  Cast,
  Ceil,
  Clamp,
  Clz,
  Cos,
  Dequantize,
  Equal,
  Erf,
  Exp,
  Floor,
  Greater,
  GreaterEqual,
  Intdiv,
  Log,
  LogicalLeftShift,
  LogicalNot,
  LogicalRightShift,
  Maximum,
  Minimum,
  Mul,
  Negate,
  Pow,
  Quantize,
  Reciprocal,
  Rescale,
  Rsqrt,
  Select,
  Sigmoid,
  Sin,
  Sub,
  Table,
  Tanh,
  // The output may be the first operand.
  Scatter,
  // The output must overlap no operand.
  Argmax,
  AvgPool,
  Concat,
  Conv,
  DepthwiseConv,
  Gather,
  Matmul,
  MaxPool,
  Pad,
  ReduceMax,
  ReduceMin,
  ReduceProduct,
  ReduceSum,
  Resize,
  StridedCopy,
  TransposeConv,
  // Elementwise.
  QuantizeByDivision,
};

// Firmware links these one by one.
enum class Family : uint8_t { Unary, Binary, Conversion, Convolution, Image, Reduction, Movement };
Family family_of(Opcode opcode);

// What can go wrong with the data. After a fault, the output holds nothing of use.
enum class Status : uint8_t {
  Ok,
  IndexOutOfRange,
  DivisionByZero,
  BeyondInt32,
  UnknownKernel,
  Jumps,  // No fault: see control_flow.h.
};

struct Call {
  Opcode opcode;
  const void* params;    // Aligned to four bytes.
  const Tensor* inputs;  // The node's operands, in order.
  int32_t input_count;
  Tensor output;
};

[[nodiscard]] Status run(const Call& call);

}  // namespace paddock::runtime::reference
