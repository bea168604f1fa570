// Reshapes, slices, transposes, concatenations, padding and gathering, of any dtype.
#include <cstring>

#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/view.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/indexing.h"

namespace paddock::cortex_m {
namespace {

std::optional<Task> gather_view(ir::Value node, const View& view) {
  Task task{.principal = node, .operands = {{.value = view.source}}};
  if (view.is_contiguous()) {
    task.kernel = runtime::Kernel::Copy;
    task.copy = memory::Copy::View;
    task.view_offset = view.offset;
    return task;
  }

  const ir::Ints result_pitches = View::of(node).pitches;
  std::vector<Stride> loops;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    loops.push_back({view.shape[axis], view.pitches[axis], result_pitches[axis]});
  }
  std::optional<runtime::Move> move = move_of(loops, ir::size_of(node.dtype()));
  if (!move) return std::nullopt;
  move->source_offset = int32(view.offset);
  task.kernel = runtime::Kernel::Rearrange;
  task.parameters = struct_bytes(*move);
  return task;
}

}  // namespace

std::optional<Task> match_view(ir::Value node, const Fusion& fusion) {
  // A reshape is free. If it ended the task, the report would name the task's work after it.
  if (node.is(tosa::kReshape) || boundary::keeps_bits(node))
    return gather_view(node, View::of(node.operand(0)));
  if (!is_view(node)) return std::nullopt;
  for (const View& view : views_through(node, fusion)) {
    if (std::optional<Task> task = gather_view(node, view)) return task;
  }
  return std::nullopt;
}

std::optional<Task> match_concat(ir::Value node, const Fusion&) {
  if (!node.is(tosa::kConcat)) return std::nullopt;
  const auto axis = node.shape().begin() + node.attributes().integer("axis");
  const std::int64_t lines = ir::element_count({node.shape().begin(), axis});

  Task task{.kernel = runtime::Kernel::Rearrange,
            .principal = node,
            .copy = lines == 1 ? memory::Copy::Concat : memory::Copy::None};
  std::vector<runtime::Move> moves;
  std::int64_t offset = 0;
  for (const ir::Value part : node.operands()) {
    const std::int64_t length = part.type().size_bytes() / lines;
    moves.push_back({.lines = {.count = int32(lines),
                               .length = int32(length),
                               .source_pitch = int32(length),
                               .target_offset = int32(offset),
                               .target_pitch = int32(node.type().size_bytes() / lines)}});
    task.operands.push_back({.value = part});
    offset += length;
  }
  task.parameters = array_bytes(moves);
  return task;
}

std::optional<Task> match_pad(ir::Value node, const Fusion&) {
  runtime::Pad pad;
  const std::int64_t width = ir::size_of(node.dtype());
  const std::int64_t in_word = std::int64_t{sizeof(pad.fill)} / width;
  if (!node.is(tosa::kPad) || in_word == 0) return std::nullopt;
  const View source = View::of(node.operand(0));
  const ir::Ints result_pitches = View::of(node).pitches;
  std::vector<Stride> loops;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < source.shape.size(); ++axis) {
    loops.push_back({source.shape[axis], source.pitches[axis], result_pitches[axis]});
    offset += node.attributes().ints("padding")[2 * axis] * result_pitches[axis];
  }
  const std::optional<runtime::Move> move = move_of(loops, width);
  if (!move) return std::nullopt;
  pad.move = *move;
  pad.move.lines.target_offset = int32(offset);
  const auto fill = ir::Tensor::filled(node.dtype(), {in_word}, node.attributes().real("value"));
  std::memcpy(&pad.fill, fill.bytes().data(), sizeof(pad.fill));
  return Task{.kernel = runtime::Kernel::Pad,
              .principal = node,
              .parameters = struct_bytes(pad),
              .operands = {{.value = source.source}}};
}

std::optional<Task> match_gather(ir::Value node, const Fusion&) {
  if (!node.is(tosa::kGather)) return std::nullopt;
  const std::int64_t width = ir::size_of(node.dtype());
  const runtime::Gather gather{.batches = int32(node.dim(0)),
                               .count = int32(node.dim(1)),
                               .rows = int32(node.operand(0).dim(1)),
                               .row_bytes = int32(node.dim(2) * width),
                               .width = int32(width)};
  return Task{.kernel = runtime::Kernel::Gather,
              .principal = node,
              .parameters = struct_bytes(gather),
              .operands = {{.value = node.operand(0)}, {.value = node.operand(1)}}};
}

}  // namespace paddock::cortex_m
