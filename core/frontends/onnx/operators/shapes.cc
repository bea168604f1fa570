// Constants, shapes, and operators that rearrange a tensor.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/frontends/onnx/operators/operators.h"
#include "core/frontends/onnx/operators/shared.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/positions.h"

namespace paddock::onnx {
namespace {

Binding value_attribute(Node& n) {
  const auto* constant = std::get_if<Constant>(&n.attribute("value"));
  ensure(constant != nullptr, "the value is no tensor");
  return bind_constant(n.graph(), *constant, "a constant");
}

Results constant(Node& n) {
  for (const char* name : {"value_int", "value_ints", "value_float", "value_floats"}) {
    if (!n.has_attribute(name)) continue;
    const auto shape_of = [&](const auto& list) {
      return std::string_view(name).ends_with('s') ? Shape{std::ssize(list)} : Shape{};
    };
    if (const auto* ints = std::get_if<Ints>(&n.attribute(name)))
      return {{bind_constant(n.graph(), int64_constant(shape_of(*ints), *ints), name)}};
    const std::vector<double> reals = n.reals(name);
    return Operand{real_constant(n.graph(), shape_of(reals), reals), Element::Float32};
  }
  if (!n.has_attribute("value")) throw unsupported("only dense numbers can be constants");
  return {{value_attribute(n)}};
}

Results constant_of_shape(Node& n) {
  const Shape shape = n.known_ints(0);
  ir::element_count(shape);
  if (!n.has_attribute("value"))
    return Operand{full(n.graph(), Dtype::Float32, shape, 0), Element::Float32};
  Binding filling = value_attribute(n);
  if (auto* operand = std::get_if<Operand>(&filling))
    operand->value = expand(view(operand->value, {}), shape);
  return {{filling}};
}

Results shape_of_input(Node& n) {
  const Shape& shape = n.operand(0).value.shape();
  const std::int64_t rank = std::ssize(shape);
  const auto clipped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = clipped(n.integer("start", 0));
  const std::int64_t end = std::max(start, clipped(n.integer("end", rank)));
  return Operand{index_vector(n.graph(), {shape.begin() + start, shape.begin() + end}),
                 Element::Int64};
}

Results size_of_input(Node& n) {
  const auto count = static_cast<double>(n.operand(0).value.type().elements());
  return Operand{scalar(n.graph(), Dtype::Int32, count), Element::Int64};
}

Results range(Node& n) {
  n.ignore({"stash_type"});
  const Dtype dtype = n.number(0).dtype();
  for (const Value bound : n.inputs()) ensure(bound.dtype() == dtype, "the inputs differ in type");
  const double start = n.known_real(0);
  const double step = n.known_real(2);
  const double count = std::max(std::ceil((n.known_real(1) - start) / step), 0.0);
  ensure(count <= ir::kMaxElements, "the range has no end");
  std::vector<double> values(table_size({static_cast<std::int64_t>(count)}));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = start + step * static_cast<double>(i);
  return n.graph().constant(ir::Tensor::from_reals(dtype, {std::ssize(values)}, values));
}

Results eye_like(Node& n) {
  const Operand& like = n.operand(0);
  ensure(like.value.rank() == 2, "the input is no matrix");
  const Element element =
      n.has_attribute("dtype") ? element_numbered(n.integer("dtype")) : like.element;
  const Value rows = unsqueeze(arange(n.graph(), like.value.dim(0)), 1);
  const Value offsets = arange(n.graph(), like.value.dim(1)) - rows;
  const Value on_diagonal = eq(offsets, static_cast<double>(n.integer("k", 0)));
  return Operand{cast(on_diagonal, working_dtype_of(element)), element};
}

Results reshape(Node& n) {
  const Value x = n.input(0);
  Shape shape = n.known_ints(1);
  const bool copies_zeros = !n.flag("allowzero");
  for (std::int64_t axis = 0; copies_zeros && axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.dim(axis);
  }
  return view(x, shape);
}

Results flatten(Node& n) {
  const Value x = n.input(0);
  std::int64_t axis = n.integer("axis", 1);
  if (axis < 0) axis += x.rank();
  return view(x, {span_of(x.shape(), 0, axis), span_of(x.shape(), axis, x.rank())});
}

Results squeeze_axes(Node& n) {
  const Value x = n.input(0);
  const Ints axes = n.ints_or_input("axes", 1);
  for (const std::int64_t axis : axes)
    ensure(x.dim(axis) == 1, "axis {} has the size {}, not 1", axis, x.dim(axis));
  return squeeze(x, axes.empty() ? ir::identity_permutation(x.rank()) : axes);
}

Results unsqueeze_axes(Node& n) {
  Value x = n.input(0);
  Ints axes = n.ints_or_input("axes", 1);
  for (std::int64_t& axis : axes) axis = axis_of(axis, x.rank() + std::ssize(axes));
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) x = unsqueeze(x, axis);
  return x;
}

Results transpose_axes(Node& n) {
  const Value x = n.input(0);
  Ints reversed = ir::identity_permutation(x.rank());
  std::ranges::reverse(reversed);
  return permute(x, n.has_attribute("perm") ? n.ints("perm") : reversed);
}

Results expand_to(Node& n) {
  const Shape shape = n.known_ints(1);
  ir::element_count(shape);
  return expand(n.input(0), broadcast_shape(n.input(0).shape(), shape));
}

Results concat(Node& n) {
  Values stored;
  for (std::size_t i = 0; i < n.input_count(); ++i) stored.push_back(n.operand(i).value);
  const ir::Type& first = n.operand(0).value.type();
  const auto is_coded_alike = [&](Value x) {
    return first.quantization && !first.quantization->axis &&
           x.type() == ir::Type{first.dtype, x.shape(), first.quantization};
  };
  return cat(std::ranges::all_of(stored, is_coded_alike) ? stored : n.inputs(),
             n.axis({}, first.rank()));
}

Results split_axis(Node& n) {
  const Value x = n.input(0);
  const std::int64_t axis = n.axis(0, x.rank());
  Ints sizes = n.ints_or_input("split", 1);
  const auto count = static_cast<std::int64_t>(n.output_count());
  ensure(n.integer("num_outputs", count) == count && count > 0, "it has other outputs than parts");
  if (sizes.empty()) {
    sizes = even_parts(x.dim(axis), (x.dim(axis) + count - 1) / count);
    sizes.resize(count);
  }
  return split_by(x, axis, sizes);
}

Value slice_axis(Value x, std::int64_t axis, std::int64_t start, std::int64_t end,
                 std::int64_t step) {
  ensure(step != 0, "a step is zero");
  const std::int64_t size = x.dim(axis);
  if (size == 0) return x;
  if (start < 0) start += size;
  if (end < 0) end += size;
  if (step > 0) {
    start = std::clamp<std::int64_t>(start, 0, size);
    return narrow(x, axis, start, (std::clamp(end, start, size) - start + step - 1) / step, step);
  }
  start = std::clamp<std::int64_t>(start, 0, size - 1);
  const std::int64_t length = (start - std::clamp<std::int64_t>(end, -1, start) - step - 1) / -step;
  if (length == 0) return narrow(x, axis, 0, 0);
  return flip(narrow(x, axis, start + step * (length - 1), length, -step), axis);
}

// A slice may move with the data, as in a loop, so long as its length does not.
Value moving_slice(Node& n, Ints axes) {
  Value x = n.input(0);
  const Value starts = n.operand(1).numbers();
  if (axes.empty()) axes = ir::identity_permutation(starts.dim(0));
  const Ints steps = n.has(4) ? n.known_ints(4) : Ints(axes.size(), 1);
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    const Value start = element_of(starts, i);
    const Value end = element_of(n.operand(2).numbers(), i);
    if (known_ints(start) && known_ints(end)) {
      x = slice_axis(x, axes[i], known_ints(start)->front(), known_ints(end)->front(), steps.at(i));
      continue;
    }
    const std::optional<std::int64_t> length = distance(start, end);
    if (!length || steps.at(i) != 1) {
      throw unsupported("the slice has a length that depends on the data")
          .remedy("Export the model with a slice that ends a fixed distance after its start.");
    }
    const MovingSlice moving(x, axes[i], start, *length);
    n.assume(moving.fits().holds, moving.fits().otherwise);
    x = moving.read();
  }
  return x;
}

Results slice(Node& n) {
  Ints axes = n.ints_or_input("axes", 3);
  if (n.has(1) && !n.settings().can_fix(n.operand(1).numbers(), true)) return moving_slice(n, axes);
  Value x = n.input(0);
  const Ints starts = n.ints_or_input("starts", 1);
  const Ints ends = n.ints_or_input("ends", 2);
  if (axes.empty()) axes = ir::identity_permutation(std::ssize(starts));
  const Ints steps = n.has(4) ? n.known_ints(4) : Ints(starts.size(), 1);
  for (std::size_t i = 0; i < starts.size(); ++i)
    x = slice_axis(x, axes.at(i), starts[i], ends.at(i), steps.at(i));
  return x;
}

Results pad_axes(Node& n) {
  const Value x = n.input(0);
  const Ints pads = n.ints_or_input("pads", 1);
  const Ints axes = n.has(3) ? n.known_ints(3) : ir::identity_permutation(x.rank());
  ensure(x.rank() > 0 && pads.size() == 2 * axes.size(), "each axis needs two pads");
  Ints from_last(2 * x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t place = 2 * (x.rank() - 1 - axis_of(axes[i], x.rank()));
    from_last[place] = pads[i];
    from_last[place + 1] = pads[axes.size() + i];
  }
  std::string mode = n.text("mode", "constant");
  if (mode == "edge") mode = "replicate";
  if (mode == "wrap") mode = "circular";
  const auto padded = [&](Value inner, double value) {
    return n.call("pad",
                  {{"self", inner}, {"pad", list_of(from_last)}, {"mode", mode}, {"value", value}});
  };
  const Value filling = n.optional_input(2);
  if (!filling || filling.type().elements() == 0) return padded(x, n.real("value", 0));
  if (filling.is(ir::kConstant) || filling.is(kDequantize)) return padded(x, n.known_real(2));
  return where(padded(full(n.graph(), Dtype::Bool, x.shape(), 1), 0), padded(x, 0),
               view(filling, {}));
}

Results center_crop_pad(Node& n) {
  Value x = n.input(0);
  const Ints sizes = n.known_ints(1);
  const Ints axes = n.has_attribute("axes") ? n.ints("axes") : ir::identity_permutation(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t growth = sizes.at(i) - x.dim(axes[i]);
    x = pad(x, axes[i], growth / 2, growth - growth / 2);
  }
  return x;
}

Results depth_to_space(Node& n) {
  const Value x = n.input(0);
  const std::int64_t size = n.integer("blocksize");
  ensure(x.rank() == 4 && size > 0, "the input is no image, or the block is empty");
  if (n.text("mode", "DCR") == "CRD")
    return n.call("pixel_shuffle", {{"self", x}, {"upscale_factor", size}});
  const Value blocks = view(x, {x.dim(0), size, size, -1, x.dim(2), x.dim(3)});
  return view(permute(blocks, {0, 3, 4, 1, 5, 2}),
              {x.dim(0), -1, x.dim(2) * size, x.dim(3) * size});
}

Results space_to_depth(Node& n) {
  const Value x = n.input(0);
  const std::int64_t size = n.integer("blocksize");
  ensure(x.rank() == 4 && size > 0, "the input is no image, or the block is empty");
  if (n.text("mode", "DCR") == "CRD")
    return n.call("pixel_unshuffle", {{"self", x}, {"downscale_factor", size}});
  const Value blocks = view(x, {x.dim(0), x.dim(1), x.dim(2) / size, size, x.dim(3) / size, size});
  return view(permute(blocks, {0, 3, 5, 1, 2, 4}),
              {x.dim(0), -1, x.dim(2) / size, x.dim(3) / size});
}

Results triangle(Node& n) {
  return n.call(n.flag("upper", true) ? "triu" : "tril",
                {{"self", n.input(0)}, {"diagonal", n.has(1) ? n.known_integer(1) : 0}});
}

constexpr std::array kShapeTable{
    Import{"Constant", constant},
    Import{"ConstantOfShape", constant_of_shape},
    Import{"Shape", shape_of_input},
    Import{"Size", size_of_input},
    Import{"Range", range},
    Import{"EyeLike", eye_like},
    Import{"Identity", [](Node& n) { return std::vector{n.binding(0)}; }},
    Import{"Reshape", reshape, Role::Moves},
    Import{"Flatten", flatten, Role::Moves},
    Import{"Squeeze", squeeze_axes, Role::Moves},
    Import{"Unsqueeze", unsqueeze_axes, Role::Moves},
    Import{"Transpose", transpose_axes, Role::Moves},
    Import{"Expand", expand_to, Role::Moves},
    Import{"Tile", [](Node& n) { return repeat(n.input(0), n.known_ints(1)); }, Role::Moves},
    Import{"Concat", concat, Role::Picks},
    Import{"Split", split_axis, Role::Moves},
    Import{"Slice", slice, Role::Moves},
    Import{"Pad", pad_axes},
    Import{"CenterCropPad", center_crop_pad},
    Import{"DepthToSpace", depth_to_space, Role::Moves},
    Import{"SpaceToDepth", space_to_depth, Role::Moves},
    Import{"Trilu", triangle},
};

}  // namespace

Values split_by(Value x, std::int64_t axis, const Ints& sizes) {
  ensure(std::reduce(sizes.begin(), sizes.end()) == x.dim(axis),
         "the parts do not add up to an axis of {}", x.dim(axis));
  Values parts;
  for (std::int64_t start = 0; const std::int64_t size : sizes) {
    parts.push_back(narrow(x, axis, start, size));
    start += size;
  }
  return parts;
}

Ints even_parts(std::int64_t total, std::int64_t part) {
  constexpr std::int64_t kMaxParts = 65'536;
  ensure(part > 0, "the parts are empty");
  if (total / part > kMaxParts) throw unsupported("a split has at most {} parts", kMaxParts);
  Ints sizes(total / part, part);
  if (total % part != 0) sizes.push_back(total % part);
  return sizes;
}

const Imports kShapeImports = kShapeTable;

}  // namespace paddock::onnx
