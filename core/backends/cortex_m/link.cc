#include "core/backends/cortex_m/link.h"

#include "core/backends/cortex_m/bundle/bundle.h"
#include "core/backends/cortex_m/link_payloads.h"
#include "core/formats/pte/program.h"

namespace paddock::cortex_m {
namespace {

// The method's own .pte has the ports. The arenas are now those of all, and an index follows them.
pte::Method linked_method(const MethodProgram& own, std::int64_t index, const Program& whole) {
  pte::Method method = pte::read_method(own.program.pte);
  method.name = own.name;
  method.memory_sizes.resize(
      std::max(method.memory_sizes.size(), pte::memory_sizes(whole.memory).size()));
  auto& call = std::get<pte::DelegateCall>(method.instructions.at(0));
  call.delegate.data = whole.payload;
  const std::size_t ports = method.inputs.size() + method.outputs.size();
  call.arguments.resize(ports);
  method.values.resize(ports);
  for (const runtime::Arena& arena : runtime::Payload(whole.payload.data()).arenas()) {
    if (arena.mem_id == runtime::Arena::kUnplanned) continue;
    method.memory_sizes.at(arena.mem_id) = arena.size;
    call.arguments.push_back(method.add(pte::Tensor{.dtype = ir::Dtype::Uint8,
                                                    .shape = {arena.size},
                                                    .address = memory::Address{arena.mem_id}}));
  }
  call.arguments.push_back(method.add(index));
  return method;
}

// The delegate cannot tell whether another method has run, so loading this one sets the states.
void add_first_values(pte::Method& main, runtime::Payload payload) {
  for (const auto& [location, initial] : payload.states()) {
    if (location.size == 0) continue;
    const std::span<const std::byte> data = payload.read(initial);
    main.add(pte::Tensor{
        .dtype = ir::Dtype::Uint8,
        .shape = {location.size},
        .address = memory::Address{payload.arenas()[location.arena].mem_id, location.offset},
        .data = Bytes(data.begin(), data.end())});
  }
}

}  // namespace

Program link(const LinkRequest& request) {
  Program whole = merged_facts(request.methods);
  std::vector<runtime::Payload> payloads;
  for (const MethodProgram& method : request.methods)
    payloads.emplace_back(method.program.payload.data());
  whole.payload = link_payloads(payloads);
  whole.memory.constant_bytes = whole.payload.size();

  std::vector<pte::Method> methods;
  std::vector<bundle::Entry> entries;
  for (const MethodProgram& method : request.methods) {
    methods.push_back(linked_method(method, std::ssize(methods), whole));
    entries.push_back({method.name, &method.signature});
  }
  add_first_values(methods.front(), runtime::Payload(whole.payload.data()));
  whole.pte = pte::write_program(methods);
  bundle::ship(whole, entries, request.target, request.options);
  return whole;
}

}  // namespace paddock::cortex_m
