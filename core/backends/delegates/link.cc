#include "core/backends/delegates/link.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "core/formats/pte/program.h"
#include "core/support/error.h"

namespace paddock::delegates {
namespace {

std::vector<pte::Tensor*> tensors_with_data(pte::Method& method, bool are_states) {
  std::vector<pte::Tensor*> tensors;
  for (pte::Value& value : method.values) {
    auto* tensor = std::get_if<pte::Tensor>(&value);
    if (tensor != nullptr && tensor->data && tensor->address.has_value() == are_states)
      tensors.push_back(tensor);
  }
  return tensors;
}

// Loading a method writes the first values that it has. Only the main one keeps them, so that the
// others may be loaded at any time.
void leave_states_to(pte::Method& main, pte::Method& other) {
  const auto place = [](const pte::Tensor* state) {
    return state->data->empty() ? std::nullopt : state->address;
  };
  const std::vector<pte::Tensor*> states = tensors_with_data(other, true);
  ensure(std::ranges::equal(states, tensors_with_data(main, true), {}, place, place),
         "the states of {} lie elsewhere than those of {}", other.name, main.name);
  for (pte::Tensor* state : states) state->data.reset();
}

// Returns how many bytes of the method's data are among the `earlier` ones, and adds the rest.
std::uint64_t share_data(pte::Method& method, std::set<std::string_view>& earlier) {
  std::set<std::string_view> own;
  std::uint64_t shared = 0;
  const auto share = [&](ByteView data) {
    const auto known = earlier.find(text_of(data));
    if (known == earlier.end()) {
      own.insert(text_of(data));
      return data;
    }
    shared += data.size();
    return bytes_of(*known);
  };
  for (const pte::Tensor* constant : tensors_with_data(method, false)) share(*constant->data);
  for (pte::Instruction& instruction : method.instructions) {
    if (auto* call = std::get_if<pte::DelegateCall>(&instruction))
      call->delegate.data = share(call->delegate.data);
  }
  earlier.merge(own);
  return shared;
}

}  // namespace

Program link(const LinkRequest& request) {
  Program whole = merged_facts(request.methods);
  std::vector<pte::Method> methods;
  std::size_t regions = 0;
  for (const auto& [name, signature, program] : request.methods) {
    methods.push_back(pte::read_method(program.pte));
    methods.back().name = name;
    regions = std::max(regions, methods.back().memory_sizes.size());
  }
  std::vector<std::uint64_t> sizes = pte::memory_sizes(whole.memory);
  sizes.resize(std::max(sizes.size(), regions));

  std::set<std::string_view> stored;
  for (std::size_t i = 0; i < methods.size(); ++i) {
    methods[i].memory_sizes = sizes;
    if (i > 0) leave_states_to(methods.front(), methods[i]);
    // A .tosa file is larger than the constants in it, which are all that count.
    whole.memory.constant_bytes -=
        std::min(share_data(methods[i], stored), request.methods[i].program.memory.constant_bytes);
  }
  whole.pte = pte::write_program(methods);
  whole.flash_bytes = whole.pte.size();
  return whole;
}

}  // namespace paddock::delegates
