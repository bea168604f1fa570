#include "core/data/method_calls.h"

#include <algorithm>
#include <memory>

#include "core/data/method_arrays.h"
#include "core/support/error.h"

namespace paddock {
namespace {

using Join = Methods::Tensors (Methods::*)(std::size_t, const Methods::Tensors&) const;

template <typename Read>
UserCalls read_for(const MethodSpec& method, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("for the method {}, {}", method.name, error.cause()))
        .at(error.place())
        .remedy(error.advice());
  }
}

// Takes each call from those of its method, in their order.
UserCalls interleaved(const Methods& methods, Join join, std::vector<UserCalls> by_method,
                      const CallSequence& sequence, Stacking stacking) {
  auto places = std::make_shared<std::vector<std::pair<std::uint32_t, std::uint32_t>>>();
  std::vector<std::uint32_t> counts(methods.size());
  for (const std::uint32_t method : sequence) places->emplace_back(method, counts[method]++);
  stacking.calls = std::ssize(sequence);
  return {stacking, [methods, join, places, by_method = std::move(by_method)](std::size_t call) {
            const auto [method, row] = places->at(call);
            const UserCalls& own = by_method[method];
            return (methods.*join)(method, own.empty() ? Methods::Tensors() : own[row]);
          }};
}

// Empty for a method that has no arrays.
std::vector<UserCalls> read_each(const Methods& methods, const Arrays& given,
                                 std::string_view noun) {
  std::vector<UserCalls> by_method(methods.size());
  for (std::size_t method = 0; method < methods.size(); ++method) {
    const Arrays own = arrays_of_method(given, methods.names(), method);
    if (own.empty()) continue;
    by_method[method] = read_for(methods[method], [&] {
      return read_calls(methods[method].signature.inputs, {}, own, noun);
    });
  }
  return by_method;
}

CallSequence sequence_for(const Methods& methods, const std::vector<UserCalls>& by_method,
                          const Arrays& given) {
  const std::optional<CallSequence> stated = read_sequence(given, methods.names());
  CallSequence sequence = stated.value_or(CallSequence(by_method[0].size()));
  for (std::uint32_t method = 0; method < methods.size(); ++method) {
    const auto& [name, signature] = methods[method];
    const std::size_t calls = std::ranges::count(sequence, method);
    if (signature.inputs.empty() || calls == by_method[method].size()) continue;
    if (!stated) {
      throw bad_input("there are arrays for the method {}, but nothing says when it is called",
                      name)
          .remedy(fmt::format("Add the array {}, with the name of the method of each call.",
                              kCallsKey));
    }
    throw bad_input("the array {} names {} {} times, but there are inputs for {}", kCallsKey, name,
                    calls, by_method[method].size())
        .remedy(fmt::format("Stack those of its calls under the keys {}.input_0 and so on.", name));
  }
  return sequence;
}

}  // namespace

MethodCalls read_calls(const Methods& methods, const InputConstraints& constraints,
                       const Arrays& given) {
  std::vector<UserCalls> by_method = read_each(methods, given, "call");
  MethodCalls read{.sequence = sequence_for(methods, by_method, given),
                   .names_methods = std::ranges::count(given, kCallsKey, &Array::key) > 0};
  const auto returns = [&](std::uint32_t method) { return methods.outputs(method).count > 0; };
  if (std::ranges::none_of(read.sequence, returns)) {
    throw bad_input("none of the calls returns anything, so nothing could be checked")
        .remedy("Add a call to a method that has outputs.");
  }
  const Stacking stacking = by_method[0].stacking();
  read.calls =
      interleaved(methods, &Methods::joined_inputs, std::move(by_method), read.sequence, stacking);
  require_assumptions(constraints, read.calls, "call");
  return read;
}

UserCalls read_samples(const Methods& methods, const InputConstraints& constraints,
                       const Arrays& given) {
  std::vector<UserCalls> by_method = read_each(methods, given, "sample");
  CallSequence sequence = sequence_for(methods, by_method, given);
  for (std::uint32_t method = 0; method < methods.size(); ++method) {
    if (std::ranges::count(sequence, method) > 0) continue;
    if (methods.inputs(method).count + methods.outputs(method).count > 0) {
      throw bad_input("no sample calls the method {}, so its ranges are unknown",
                      methods[method].name)
          .remedy(fmt::format("Name it in the array {}, which has the method of each sample.",
                              kCallsKey));
    }
    sequence.push_back(method);
  }
  UserCalls samples =
      interleaved(methods, &Methods::joined_inputs, std::move(by_method), sequence, {});
  require_assumptions(constraints, samples, "sample");
  return samples;
}

UserCalls read_expected(const Methods& methods, const MethodCalls& inputs, const Arrays& given) {
  std::vector<UserCalls> by_method(methods.size());
  for (std::uint32_t method = 0; method < methods.size(); ++method) {
    const Arrays own = arrays_of_method(given, methods.names(), method);
    const std::int64_t calls = std::ranges::count(inputs.sequence, method);
    if (own.empty() && (calls == 0 || methods.outputs(method).count == 0)) continue;
    const Stacking stacking =
        inputs.names_methods ? Stacking{calls, true} : inputs.calls.stacking();
    by_method[method] = read_for(methods[method], [&] {
      if (calls == 0) throw bad_input("there are arrays, but no calls");
      return read_expected(methods[method].signature.outputs, UserCalls(stacking, {}), own);
    });
  }
  return interleaved(methods, &Methods::joined_outputs, std::move(by_method), inputs.sequence, {});
}

Calls seeded_calls(const Methods& methods, const std::vector<TensorSpec>& joined_inputs,
                   const InputConstraints& constraints, std::size_t count) {
  if (methods.empty()) return seeded_calls(joined_inputs, constraints, count);
  CallSequence sequence(std::max(count, methods.size()) - (methods.size() - 1));
  for (std::uint32_t method = 1; method < methods.size(); ++method)
    sequence.insert(sequence.end(), {method, 0});
  return seeded_calls(joined_inputs, constraints, sequence.size(), [&](Calls& calls) {
    for (std::size_t call = 0; const std::uint32_t method : sequence) {
      Methods::Tensors& inputs = calls[call++];
      inputs = methods.joined_inputs(method, items_at(inputs, methods.inputs(method)));
    }
  });
}

Methods::Tensors seeded_call(const Methods& methods, std::size_t method,
                             const InputConstraints& constraints) {
  const InputConstraints own{.ranges = items_at(constraints.ranges, methods.inputs(method))};
  return seeded_calls(methods[method].signature.inputs, own, 1).front();
}

}  // namespace paddock
