#include "core/frontends/tflite/unsigned.h"

#include <algorithm>
#include <array>

#include "core/frontends/tflite/operators.h"
#include "core/support/error.h"

namespace paddock::tflite {
namespace {

// These move elements without looking at them.
constexpr auto kMovers = std::to_array<std::string_view>(
    {"CONCATENATION", "EXPAND_DIMS", "GATHER", "PACK", "PAD", "RESHAPE", "REVERSE_V2", "SLICE",
     "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE", "UNPACK"});

bool knows_unsigned(std::string_view name, const Node& n, int bits) {
  if (name.starts_with("SignalFilterBank") || name == "SignalEnergy" || name == "SignalPCAN")
    return true;
  if (bits == 64) return false;
  // The graph's int64 has 32 bits.
  if (name == "CAST") return n.output().declared != Dtype::Int64;
  return std::ranges::count(kMovers, name) > 0 &&
         n.options<fb::ConcatOptions>().activation() == fb::Activation::None;
}

}  // namespace

void check_unsigned_tensors(std::string_view name, const Node& n) {
  const int bits = n.unsigned_bits();
  if (bits != 0 && !knows_unsigned(name, n, bits))
    throw unsupported("it has no kernel for uint{}", bits);
}

void check_unsigned_port(const Tensor& tensor) {
  if (tensor.unsigned_bits == 0) return;
  throw unsupported("{} is uint{}, which a model's inputs and outputs cannot be", tensor.name,
                    tensor.unsigned_bits)
      .remedy("Give the model int32 or float32 there, with a CAST to or from uint32.");
}

Value unsigned_value(const Node& n, std::size_t index, int bits) {
  if (n.input(index).unsigned_bits != bits)
    throw bad_input("its input {} must be uint{}", index, bits);
  return n.value(index);
}

// Each half is a float exactly, so only their sum rounds.
Value uint32_to_floats(Value bits) {
  const auto half = [](Value x) { return cast(apply(kBitwiseAnd, x, 0xFFFF), kFloat); };
  return half(apply(kRightShift, bits, 16)) * 0x1p16 + half(bits);
}

Value uint32_from_floats(Value x) { return cast(where(ge(x, 0x1p31), x - 0x1p32, x), kInt32); }

}  // namespace paddock::tflite
