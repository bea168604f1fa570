#include "core/eval/custom/selection.h"

#include <vector>

#include "core/eval/encode.h"
#include "core/ir/custom/selection.h"
#include "core/runtime/reference/selection.h"
#include "core/support/error.h"

namespace paddock::eval {
namespace {

std::int32_t size_along(ir::Value x, std::int64_t axis) {
  return static_cast<std::int32_t>(x.dim(axis));
}

std::vector<runtime::Candidate> candidates_in(std::uint64_t bytes) {
  return std::vector<runtime::Candidate>(bytes / sizeof(runtime::Candidate) + 1);
}

}  // namespace

runtime::TopK top_k_parameters(ir::Value node) {
  return {.rows = size_along(node, 0),
          .length = size_along(node.operand(0), 1),
          .count = size_along(node, 1),
          .dtype = runtime_dtype(node.operand(0).dtype()),
          .descending = node.attributes().flag("descending")};
}

runtime::Nms nms_parameters(ir::Value node) {
  return {.batches = size_along(node, 0),
          .classes = size_along(node, 1),
          .boxes = size_along(node.operand(0), 2),
          .count = size_along(node, 2),
          .most_overlap = static_cast<float>(node.attributes().real("most_overlap")),
          .score_dtype = runtime_dtype(node.operand(0).dtype())};
}

runtime::ScatterReduce scatter_reduce_parameters(ir::Value node) {
  return {.outer = size_along(node, 0),
          .size = size_along(node, 1),
          .count = size_along(node.operand(2), 1),
          .inner = size_along(node, 2),
          .op = custom::reduction_of(node),
          .is_float = is_float(node.dtype()),
          .shares_indices = node.operand(1).rank() == 1};
}

std::optional<ir::Tensor> evaluate_selection(ir::Value node, std::span<const ir::Tensor> operands) {
  if (!custom::is_selection(node)) return std::nullopt;
  namespace reference = runtime::reference;
  const auto data = [&](std::size_t index) { return operands[index].bytes().data(); };
  Bytes result(node.type().size_bytes());
  auto* const positions = reinterpret_cast<std::int32_t*>(result.data());
  if (node.is(custom::kTopK)) {
    const runtime::TopK params = top_k_parameters(node);
    reference::top_k(params, data(0), positions, candidates_in(params.scratch_bytes()).data());
  } else if (node.is(custom::kNms)) {
    const runtime::Nms params = nms_parameters(node);
    reference::nms(params, data(0), data(1),
                   operands.size() > 2 ? operands[2].as<bool>().data() : nullptr, positions,
                   candidates_in(params.scratch_bytes()).data());
  } else if (reference::scatter_reduce(scatter_reduce_parameters(node), data(0),
                                       operands[1].as<std::int32_t>().data(), data(2),
                                       result.data()) != reference::Status::Ok) {
    throw bad_input("an index is negative or not below {}", node.dim(1))
        .at(ir::to_string(node.origin()));
  }
  return ir::Tensor(node.dtype(), node.shape(), std::move(result));
}

}  // namespace paddock::eval
