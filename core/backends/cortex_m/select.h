// Choosing the kernels for a graph.
#pragma once

#include <optional>
#include <vector>

#include "core/backends/cortex_m/task.h"
#include "core/ir/graph.h"

namespace paddock::cortex_m {

struct Selection {
  ir::Value result;
  Task task;
};

// Tasks that compute the graph's results, each after those that it depends on. Control flow
// needs none.
std::vector<Selection> select_tasks(const ir::Graph& graph, const Fusion& fusion);

// A task for each node, on the reference kernels wherever they can do it.
std::vector<Selection> select_untuned_tasks(const ir::Graph& graph);

// Each of these returns a task whose result is `node`, or declines. They look from a node towards
// its operands, and take in as much as their kernel computes exactly.
std::optional<Task> match_convolution(ir::Value node, const Fusion& fusion);
std::optional<Task> match_int4_weights(ir::Value node, const Fusion& fusion);
std::optional<Task> match_scaled_weights(ir::Value node, const Fusion& fusion);
std::optional<Task> match_dynamic(ir::Value node, const Fusion& fusion);
std::optional<Task> match_matmul(ir::Value node, const Fusion& fusion);
std::optional<Task> match_lookup(ir::Value node, const Fusion& fusion);
std::optional<Task> match_binary(ir::Value node, const Fusion& fusion);
std::optional<Task> match_formula(ir::Value node, const Fusion& fusion);
std::optional<Task> match_conversion(ir::Value node, const Fusion& fusion);
std::optional<Task> match_reduction(ir::Value node, const Fusion& fusion);
std::optional<Task> match_pool(ir::Value node, const Fusion& fusion);
std::optional<Task> match_resize(ir::Value node, const Fusion& fusion);
std::optional<Task> match_attention(ir::Value node, const Fusion& fusion);
std::optional<Task> match_softmax(ir::Value node, const Fusion& fusion);
std::optional<Task> match_gates(ir::Value node, const Fusion& fusion);
std::optional<Task> match_terms(ir::Value node, const Fusion& fusion);
std::optional<Task> match_interpolation(ir::Value node, const Fusion& fusion);
std::optional<Task> match_logarithm(ir::Value node, const Fusion& fusion);
std::optional<Task> match_argmax(ir::Value node, const Fusion& fusion);
std::optional<Task> match_selection(ir::Value node, const Fusion& fusion);
std::optional<Task> match_sum_pool(ir::Value node, const Fusion& fusion);
std::optional<Task> match_pad(ir::Value node, const Fusion& fusion);
std::optional<Task> match_gather(ir::Value node, const Fusion& fusion);
std::optional<Task> match_signal(ir::Value node, const Fusion& fusion);
std::optional<Task> match_fourier(ir::Value node, const Fusion& fusion);
std::optional<Task> match_view(ir::Value node, const Fusion& fusion);
std::optional<Task> match_concat(ir::Value node, const Fusion& fusion);

}  // namespace paddock::cortex_m
