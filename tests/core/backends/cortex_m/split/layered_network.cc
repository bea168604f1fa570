#include "tests/core/backends/cortex_m/split/layered_network.h"

#include <algorithm>
#include <cmath>

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;

constexpr std::int64_t kMaxElements = 20'000;

class Layers {
 public:
  Layers(Cases& cases, Dtype dtype) : cases_(cases), dtype_(dtype) {}

  Value draw(Value x) {
    const bool may_grow = x.type().elements() * 4 < kMaxElements;
    switch (cases_.between(0, 13)) {
      case 0: return depthwise(pointwise(x, may_grow ? 32 : 8));
      case 1: return depthwise(x);
      case 2: return add(same(same(x, cases_.between(3, 20)), x.dim(3)), x);
      case 3: return pool(x);
      case 4: return may_grow ? resize(x) : pool(x);
      case 5: return may_grow ? spread(x) : dense(x);
      case 6: return may_grow ? joined(x) : pointwise(x, 4);
      case 7: return dense(padded(x));
      case 8: return cropped(x);
      case 9: return x.dim(1) * x.dim(2) <= 100 ? attention(x) : normalized(x);
      case 10: return tosa::transpose(x, {0, 2, 1, 3});
      case 11: return activated(x);
      default: return dense(x);
    }
  }

  Value add(Value a, Value b) { return is_float() ? tosa::add(a, b) : cases_.add(a, b); }

  Value pointwise(Value x, std::int64_t filters) { return convolve(x, {filters, 1, 1}, {}); }

 private:
  bool is_float() const { return dtype_ == Dtype::Float32; }

  Value bias(std::int64_t count) {
    return cases_.constant({count}, is_float() ? dtype_ : Dtype::Int32);
  }

  // Brings sums of this many products back to the size of the inputs.
  Value finish(Value sums, std::int64_t terms, bool per_channel = true) {
    if (!is_float()) return cases_.narrow(sums, 8000 * std::sqrt(terms), per_channel);
    return tosa::mul(sums, scalar(sums, 1 / (40 * std::sqrt(terms))));
  }

  Value scalar(Value like, double number) {
    return cases_.graph().constant(ir::Tensor::filled(dtype_, ir::Shape(like.rank(), 1), number));
  }

  // Padding with which windows tile each axis exactly.
  ir::Ints padding(Value x, const ir::Ints& extents, const ir::Ints& strides) {
    ir::Ints pads;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::int64_t before = cases_.between(0, extents[axis] - 1);
      std::int64_t after = cases_.between(0, extents[axis] / 2);
      const std::int64_t size = before + x.shape()[axis + 1];
      while (size + after < extents[axis] || (size + after - extents[axis]) % strides[axis] != 0) {
        ++after;
      }
      pads.insert(pads.end(), {before, after});
    }
    return pads;
  }

  tosa::Conv window(Value x, const ir::Ints& taps) {
    const std::int64_t dilation = cases_.one_of({1, 1, 1, 2});
    const ir::Ints strides = {cases_.one_of({1, 1, 1, 2, 3}), cases_.one_of({1, 1, 2})};
    const ir::Ints extents = {(taps[0] - 1) * dilation + 1, (taps[1] - 1) * dilation + 1};
    return {
        .pad = padding(x, extents, strides), .stride = strides, .dilation = {dilation, dilation}};
  }

  Value convolve(Value x, ir::Shape filters, tosa::Conv conv) {
    filters.push_back(x.dim(3));
    conv.input_zp = cases_.zero_point(dtype_);
    return finish(tosa::conv2d(x, cases_.constant(filters, dtype_), bias(filters[0]), conv),
                  ir::element_count(filters) / filters[0]);
  }

  Value same(Value x, std::int64_t filters) {
    return convolve(x, {filters, 3, 3}, {.pad = {1, 1, 1, 1}});
  }

  Value dense(Value x) {
    const ir::Ints taps = {cases_.between(1, 5), cases_.between(1, 3)};
    return convolve(x, {cases_.one_of({3, 8, 17, 24}), taps[0], taps[1]}, window(x, taps));
  }

  Value depthwise(Value x) {
    const ir::Ints taps = {cases_.one_of({3, 3, 5}), 3};
    const std::int64_t multiplier = x.dim(3) < 12 ? cases_.one_of({1, 2}) : 1;
    tosa::Conv conv = window(x, taps);
    conv.input_zp = cases_.zero_point(dtype_);
    const Value weights = cases_.constant({taps[0], taps[1], x.dim(3), multiplier}, dtype_);
    return finish(tosa::depthwise_conv2d(x, weights, bias(x.dim(3) * multiplier), conv), 9);
  }

  Value spread(Value x) {
    const std::int64_t taps = cases_.between(2, 4);
    const std::int64_t crop = taps > 2 ? cases_.between(-1, 0) : 0;
    const tosa::Conv conv{.pad = {crop, cases_.between(-1, 1), 0, crop},
                          .stride = {2, cases_.between(1, 2)},
                          .input_zp = cases_.zero_point(dtype_)};
    const Value weights = cases_.constant({6, taps, taps, x.dim(3)}, dtype_);
    return finish(tosa::transpose_conv2d(x, weights, bias(6), conv), 4 * x.dim(3));
  }

  Value pool(Value x) {
    tosa::Pool pool{.kernel = {3, 3}, .stride = {cases_.between(1, 2), cases_.between(1, 2)}};
    pool.pad = padding(x, pool.kernel, pool.stride);
    return cases_.one_in(2) ? tosa::max_pool2d(x, pool) : tosa::avg_pool2d(x, pool);
  }

  Value resize(Value x) {
    const bool bilinear = cases_.one_in(2);
    const Value y = tosa::resize(
        x, {.scale = {4, 2, 4, 2}, .offset = {-1, -1}, .border = {1, 1}, .bilinear = bilinear});
    return bilinear && !is_float() ? cases_.narrow(y, 16 * 128) : y;
  }

  Value joined(Value x) {
    const std::int64_t axis = cases_.one_of({0, 1, 2, 3, 3, 3});
    return tosa::concat({same(x, x.dim(3)), x}, axis);
  }

  Value padded(Value x) {
    return tosa::pad(x, {0, 0, cases_.between(0, 3), 1, 1, cases_.between(0, 2), 0, 0},
                     static_cast<double>(cases_.between(-1, 1)));
  }

  Value cropped(Value x) {
    ir::Ints start(4);
    ir::Shape size = x.shape();
    for (std::size_t axis = 1; axis < 4; ++axis) {
      start[axis] = cases_.between(0, size[axis] / 4);
      size[axis] -= start[axis] + cases_.between(0, size[axis] / 4);
    }
    return tosa::slice(x, start, size);
  }

  Value activated(Value x) {
    if (is_float()) return cases_.graph().add(tosa::kTanh, {x});
    return tosa::table(x, cases_.tensor(Dtype::Int8, {256}));
  }

  // Each line meets a figure of its own, and then a constant as large as an image.
  Value normalized(Value x) {
    const std::int64_t axis = cases_.between(1, 3);
    const Value figure = is_float() ? tosa::reduce_sum(x, axis) : tosa::reduce_max(x, axis);
    return add(add(x, figure), cases_.constant({1, x.dim(1), x.dim(2), x.dim(3)}, dtype_));
  }

  Value attention(Value x) {
    const ir::Shape tokens = {x.dim(0), x.dim(1) * x.dim(2), x.dim(3)};
    const Value queries = tosa::reshape(pointwise(x, x.dim(3)), tokens);
    const Value values = tosa::reshape(x, tokens);
    Value scores =
        finish(tosa::matmul(queries, tosa::transpose(values, {0, 2, 1})), x.dim(3), false);
    scores = activated(add(scores, tosa::reduce_max(scores, 2)));
    return tosa::reshape(finish(tosa::matmul(scores, values), tokens[1], false), x.shape());
  }

  Cases& cases_;
  Dtype dtype_;
};

}  // namespace

void add_layered_network(Cases& cases, Dtype dtype) {
  Layers layers(cases, dtype);
  const ir::Shape shape = {cases.one_of({1, 1, 1, 2, 3}), cases.between(8, 30),
                           cases.between(4, 20), cases.one_of({1, 3, 8})};
  Value x = cases.viewed_input(shape, dtype);
  if (cases.one_in(4)) {
    const Value state = cases.graph().add_state("state", cases.tensor(dtype, shape));
    x = layers.add(x, state);
    cases.graph().update_state(0, x);
  }
  ir::Values skips;
  for (std::int64_t count = cases.between(2, 7); count > 0; --count) {
    x = layers.draw(x);
    if (cases.one_in(10)) cases.output(x);
    const auto skip = std::ranges::find(skips, x.shape(), &Value::shape);
    if (skip != skips.end()) x = layers.add(x, *skip);
    skips.push_back(x);
  }
  x = layers.pointwise(x, cases.between(1, 4));
  cases.output(cases.one_in(3) ? tosa::transpose(x, {0, 3, 1, 2}) : x);
}

}  // namespace paddock::test
