#include "core/frontends/tflite/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/ir/tosa/boundary_ops.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "core/transforms/decompose/call.h"

namespace paddock::tflite {
namespace {

int unsigned_bits_of(fb::Element element) {
  if (element == fb::Element::UINT32) return 32;
  return element == fb::Element::UINT64 ? 64 : 0;
}

Dtype supported_dtype(const fb::Tensor& table) {
  if (unsigned_bits_of(table.element()) != 0) return Dtype::Int32;
  if (table.element() == fb::Element::COMPLEX64) return Dtype::Float32;
  if (const std::optional<Dtype> dtype = dtype_of(table.element())) return *dtype;
  const std::string name = lower_case(fb::EnumNameElement(table.element()));
  throw unsupported("Paddock has no tensors of {}", name.empty() ? "this type" : name);
}

void read_quantization(File& file, const fb::Quantization* table, Tensor& tensor) {
  if (table != nullptr && table->other_scheme_kind() != 0)
    throw unsupported("Paddock takes scales by tensor or by channel, and no others");
  if (table != nullptr && table->scales() != nullptr && is_integer(tensor.declared)) {
    file.charge(table->scales()->size() * (sizeof(float) + sizeof(std::int64_t)));
    tensor.scales.assign(table->scales()->begin(), table->scales()->end());
    tensor.channel_axis = table->axis();
  }
  if (tensor.scales == std::vector<float>{0}) tensor.scales.clear();
  for (const float scale : tensor.scales) {
    if (!std::isfinite(scale) || scale < 0) throw bad_input("a scale is {}", scale);
  }
  tensor.zero_points.resize(std::max<std::size_t>(tensor.scales.size(), 1));
  if (tensor.is_quantized() && table->zero_points() != nullptr) {
    // Some writers align them to four bytes only.
    const std::size_t count =
        std::min<std::size_t>(table->zero_points()->size(), tensor.scales.size());
    std::memcpy(tensor.zero_points.data(), table->zero_points()->Data(),
                count * sizeof(std::int64_t));
  }
  const Dtype range = size_of(tensor.declared) > 4 ? Dtype::Int32 : tensor.declared;
  for (std::int64_t& zero_point : tensor.zero_points) {
    if (tensor.is_quantized() && (zero_point < lowest(range) || zero_point > highest(range)))
      throw bad_input("the zero point {} does not fit in {}", zero_point, name_of(range));
    if (tensor.declared == Dtype::Uint8) zero_point -= kUint8Offset;
  }
}

// The first of two elements is in the low bits.
Bytes unpacked_int4(ByteView packed, std::int64_t count) {
  Bytes bytes(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const int nibble = std::to_integer<int>(packed[i / 2] >> (i % 2 * 4)) & 0xF;
    bytes[i] = static_cast<std::byte>((nibble ^ 8) - 8);
  }
  return bytes;
}

ir::Tensor constant_of(const fb::Tensor& table, const Tensor& tensor, ByteView data) {
  const std::int64_t count = ir::element_count(tensor.shape);
  const bool is_packed = table.element() == fb::Element::INT4;
  const std::int64_t size = is_packed ? (count + 1) / 2 : count * size_of(tensor.declared);
  if (std::ssize(data) < size) {
    throw bad_input("it has {} bytes of data, and its shape needs {}", data.size(), size)
        .remedy("If its weights were compressed, give the model from before that.");
  }
  Bytes bytes = is_packed ? unpacked_int4(data, count) : Bytes(data.begin(), data.begin() + size);
  if (tensor.declared == Dtype::Bool) {
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
  return {tensor.declared, tensor.shape, std::move(bytes)};
}

// Null for int64 beyond 32 bits, which only serves as a bias or a bound.
Value in_graph(const Tensor& tensor, ir::Graph& graph) {
  const ir::Tensor& data = *tensor.data;
  if (tensor.declared == Dtype::Uint8) {
    Bytes bytes(data.bytes().begin(), data.bytes().end());
    for (std::byte& byte : bytes) byte ^= std::byte{kUint8Offset};
    return graph.constant({Dtype::Int8, data.shape(), std::move(bytes)});
  }
  const auto is_wide = [](std::int64_t x) { return x < INT32_MIN || x > INT32_MAX; };
  if (data.dtype() == Dtype::Int64 && std::ranges::any_of(data.as<std::int64_t>(), is_wide))
    return {};
  return graph.constant(data.converted(tensor.dtype()));
}

}  // namespace

Dtype Tensor::dtype() const {
  if (declared == Dtype::Uint8) return Dtype::Int8;
  return only_for_io(declared) ? working_dtype(declared) : declared;
}

bool Tensor::admits(const Shape& other) const {
  if (other.size() != shape.size()) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (other[axis] != shape[axis] && !is_resizable[axis]) return false;
  }
  return true;
}

double Tensor::scale() const {
  if (scales.size() == 1) return scales[0];
  throw unsupported("the {} tensor {} needs one scale, and has {}", name_of(declared), name,
                    scales.size());
}

Tensor read_tensor(File& file, const fb::Tensor& table, ir::Graph& graph) {
  Tensor tensor{file.text(table.name()), supported_dtype(table), file.ints(table.shape())};
  tensor.unsigned_bits = unsigned_bits_of(table.element());
  tensor.is_complex = table.element() == fb::Element::COMPLEX64;
  if (tensor.is_complex || tensor.unsigned_bits == 64) tensor.shape.push_back(2);
  if (table.sparsity() != nullptr) {
    throw unsupported("the tensor {} is stored sparsely", tensor.name)
        .remedy("Convert the model without Optimize.EXPERIMENTAL_SPARSITY.");
  }
  try {
    ir::element_count(tensor.shape);
    for (const std::int64_t size : file.ints(table.shape_signature()))
      tensor.is_resizable.push_back(size < 0);
    tensor.is_resizable.resize(tensor.shape.size());
    read_quantization(file, table.quantization(), tensor);
    const ByteView data = table.is_variable() ? ByteView{} : file.data_of(table);
    if (data.empty() && ir::element_count(tensor.shape) > 0) return tensor;
    tensor.data = constant_of(table, tensor, data);
    tensor.value = in_graph(tensor, graph);
    return tensor;
  } catch (Error& error) {
    throw std::move(error).at("the tensor " + tensor.name);
  }
}

Value floats_of(const Tensor& tensor) {
  if (tensor.is_float()) return tensor.value;
  if (!tensor.data || !tensor.is_quantized())
    return boundary::dequantize(tensor.value, tensor.scale(), tensor.zero_point());
  const Shape& shape = tensor.shape;
  const std::int64_t axis = tensor.channel_axis;
  const std::int64_t channels = std::ssize(tensor.scales);
  if (channels > 1 && (axis < 0 || axis >= std::ssize(shape) || shape[axis] != channels))
    throw bad_input("the scales of {} do not suit its shape", tensor.name);
  const std::int64_t run = channels > 1 ? span_of(shape, axis + 1, std::ssize(shape)) : 1;
  std::vector<double> values = tensor.value.constant()->reals();
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const std::int64_t channel = i / run % channels;
    values[i] =
        (values[i] - static_cast<double>(tensor.zero_points[channel])) * tensor.scales[channel];
  }
  return tensor.value.graph().constant(ir::Tensor::from_reals(Dtype::Float32, shape, values));
}

}  // namespace paddock::tflite
