// Joins the methods of a model into one graph, as core/data/methods.h describes, and takes it
// apart again. In between, folding and quantization see each shared state and weight once.
#pragma once

#include <span>

#include "core/data/methods.h"
#include "core/frontends/frontend.h"

namespace paddock {

Methods methods_of(const ImportedModel& model);

// States of one name become one. Throws BadInput if they start differently.
ImportedModel join_imported(const ImportedModel& model);
// For lowered graphs, one for each method, which all have every state.
ir::Graph join_lowered(const Methods& methods, std::span<const ir::Graph> graphs);

// The graph of one method, with every state.
ir::Graph method_graph(const ir::Graph& joined, const Methods& methods, std::size_t method);

}  // namespace paddock
