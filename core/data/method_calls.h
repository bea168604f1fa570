// Users' arrays as calls of the graph that joins several methods. See method_arrays.h for the keys.
#pragma once

#include <string_view>

#include "core/data/calls.h"
#include "core/data/methods.h"

namespace paddock {

struct MethodCalls {
  UserCalls calls;
  CallSequence sequence;
  bool names_methods = false;  // The file gave the sequence, so results go by their methods' names.
};

// Both throw BadInput. Samples must call every method, and one that has no inputs and no outputs
// gets a call at their end if they do not.
MethodCalls read_calls(const Methods& methods, const InputConstraints& constraints,
                       const Arrays& given);
UserCalls read_samples(const Methods& methods, const InputConstraints& constraints,
                       const Arrays& given);

UserCalls read_expected(const Methods& methods, const MethodCalls& inputs, const Arrays& given);

// Made-up calls: `count` to the main method, and one to each of the others. Each of those lies
// between two to the main one, to show its effect, even if that takes more than `count`.
Calls seeded_calls(const Methods& methods, const std::vector<TensorSpec>& joined_inputs,
                   const InputConstraints& constraints, std::size_t count);
// A method's own inputs, which may break what the model assumes of its state.
Methods::Tensors seeded_call(const Methods& methods, std::size_t method,
                             const InputConstraints& constraints);

}  // namespace paddock
