#include "core/runner/runner.h"

#include <algorithm>
#include <utility>

#include "core/eval/evaluator.h"
#include "core/runner/int64_calls.h"
#include "core/support/error.h"

namespace paddock::runner {
namespace {

using ethos_u::kMaxRegionBytes;

// ExecuTorch's runner has its pools among the zeroed variables.
constexpr std::byte kUnwrittenInPool{0};

void require_32_bits(const ir::Tensor& operand) {
  if (operand.dtype() != ir::Dtype::Int64 ||
      std::ranges::all_of(operand.as<std::int64_t>(), std::in_range<std::int32_t, std::int64_t>))
    return;
  throw unsupported("an operand is beyond int32, in which the emulator computes this kernel")
      .remedy("Run the program on an FVP or a board.");
}

void require_room(const pte::Method& method) {
  std::uint64_t left = kMaxRegionBytes;
  const auto take = [&](std::uint64_t bytes) {
    if (bytes > left)
      throw does_not_fit("the program's memory is beyond the emulator's {} bytes", kMaxRegionBytes);
    left -= bytes;
  };
  std::ranges::for_each(method.memory_sizes, take);
  for (const pte::Value& value : method.values) {
    const auto* tensor = std::get_if<pte::Tensor>(&value);
    if (tensor != nullptr && !tensor->address) take(tensor->memory_type().size_bytes());
  }
}

}  // namespace

Runner::Runner(ByteView pte, const Npu& npu, std::stop_token stop, std::size_t method,
               std::shared_ptr<Memory> memory)
    : method_(pte::read_method(pte, method)),
      npu_(npu),
      stop_(std::move(stop)),
      read_values_(values_read_in(method_)),
      loop_scalars_(loop_scalars_in(method_)),
      memory_(std::move(memory)),
      places_(method_.values.size()),
      runs_(method_.instructions.size()) {
  require_room(method_);
  while (regions_.size() < method_.memory_sizes.size()) {
    regions_.emplace_back(fmt::format("planned region {}", regions_.size()),
                          method_.memory_sizes[regions_.size()], kUnwrittenInPool);
  }
  place_tensors();
}

void Runner::place_tensors() {
  for (std::size_t id = 0; id < places_.size(); ++id) {
    const auto* tensor = std::get_if<pte::Tensor>(&method_.values[id]);
    if (tensor == nullptr) continue;
    Place& place = places_[id] = {.size = tensor->memory_type().size_bytes()};
    if (const std::optional<memory::Address>& address = tensor->address) {
      if (address->mem_id >= method_.memory_sizes.size() || address->offset > kMaxRegionBytes)
        throw bad_input("value {} of the .pte lies outside its planned regions", id);
      place.region = &regions_[address->mem_id];
      place.offset = static_cast<std::int64_t>(address->offset);
    } else {
      place.region = &regions_.emplace_back("a tensor outside the plan", place.size);
    }
    if (tensor->data) place.region->write(place.offset, *tensor->data);
  }
}

const Runner::Place& Runner::place_of(pte::ValueId tensor) const {
  const Place& place = places_.at(tensor);
  if (place.region == nullptr) throw unsupported("value {} is not a tensor", tensor);
  return place;
}

Bytes Runner::read(pte::ValueId tensor) {
  const auto [region, offset, size] = place_of(tensor);
  const std::uint64_t earlier_reads = region->unwritten_reads();
  const ByteView bytes = region->read(offset, size);
  if (const std::uint64_t count = region->unwritten_reads() - earlier_reads; count > 0)
    observations_.add_unwritten_reads(count, current_place());
  return {bytes.begin(), bytes.end()};
}

void Runner::write(pte::ValueId tensor, ByteView bytes) {
  const auto [region, offset, size] = place_of(tensor);
  if (std::ssize(bytes) != size)
    throw bad_input("{} bytes do not suit a tensor of {}", bytes.size(), size);
  region->write(offset, bytes);
}

std::string Runner::current_place() const {
  if (current_ >= method_.instructions.size()) return "the outputs";
  const auto* kernel = std::get_if<pte::KernelCall>(&method_.instructions[current_]);
  return fmt::format(
      "instruction {}{}", current_,
      kernel != nullptr ? fmt::format(" ({}.{})", kernel->name, kernel->overload) : "");
}

const PortableCall& Runner::lowered(const pte::KernelCall& call) {
  std::pair key(current_, ir::Ints{});
  for (const pte::ValueId id : call.arguments) {
    const auto* number = std::get_if<std::int64_t>(&method_.values[id]);
    if (number != nullptr && loop_scalars_.contains(id)) key.second.push_back(*number);
  }
  if (const auto found = lowered_calls_.find(key); found != lowered_calls_.end())
    return found->second;
  return lowered_calls_[key] = lower_call(method_, call, read_values_);
}

void Runner::note_first_run(const ir::Graph& graph, std::vector<ir::Tensor> inputs) {
  if (is_first_call_) first_runs_.try_emplace(current_, CpuCall{&graph, std::move(inputs)});
}

void Runner::execute(const pte::KernelCall& call) {
  if (call.name == "executorch_prim::et_view" && call.arguments.size() >= 3)
    return execute(pte::MoveValue{call.arguments[0], call.arguments[2]});
  if (const std::optional<RowWrite> row_write = as_row_write(method_, call))
    return execute(*row_write);
  if (!call.arguments.empty() && loop_scalars_.contains(call.arguments.back())) {
    method_.values[call.arguments.back()] = compute_scalar(method_, call);
    return;
  }
  const auto& [graph, operands, results] = lowered(call);

  std::vector<ir::Tensor> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const ir::Type& type = graph.inputs()[i].value.type();
    inputs.emplace_back(type.dtype, type.shape, read(operands[i]));
  }
  std::vector<ir::Tensor> outputs;
  if (is_int64_arithmetic(method_, call)) {
    outputs.push_back(compute_in_int64(method_, call, [&](pte::ValueId id) { return read(id); }));
    // The graph then serves only to count the cycles, and ones are valid for every operator.
    for (ir::Tensor& input : inputs) input = ir::Tensor::filled(input.dtype(), input.shape(), 1);
  } else {
    std::ranges::for_each(inputs, require_32_bits);
    outputs = eval::Evaluator(graph).run(
        inputs, [&](auto&&...) { ensure(!stop_.stop_requested(), "the emulator was stopped"); });
  }
  for (std::size_t i = 0; i < results.size(); ++i) write(results[i], outputs[i].bytes());
  note_first_run(graph, std::move(inputs));
}

void Runner::execute(const RowWrite& write) {
  const auto* number = std::get_if<std::int64_t>(&method_.values[write.index]);
  const std::int64_t index =
      number != nullptr ? *number : ir::Tensor(ir::Dtype::Int32, {1}, read(write.index)).int_at(0);
  const std::int64_t count = std::get<pte::Tensor>(method_.values[write.rows]).shape[0];
  if (index < 0 || index >= count) throw bad_input("there is no row {} of {}", index, count);
  Bytes row = read(write.row);
  const Place& rows = place_of(write.rows);
  rows.region->write(rows.offset + index * std::ssize(row), row);

  // It is timed as a copy of the row.
  const auto [entry, is_new] = lowered_calls_.try_emplace({current_, {}});
  if (!is_new) return;
  const ir::Type type{ir::Dtype::Int8, {std::ssize(row)}};
  ir::Graph& copy = entry->second.graph;
  copy.add_output("result", copy.add_input("operand", type));
  note_first_run(copy, {ir::Tensor(type.dtype, type.shape, std::move(row))});
}

void Runner::execute(const pte::DelegateCall& call) {
  if (call.delegate.backend != "EthosUBackend") {
    throw unsupported("the delegate is for {}, and an Ethos-U runs only EthosUBackend",
                      call.delegate.backend);
  }
  const ethos_u::NpuProgram program = ethos_u::read_delegate_blob(call.delegate.data);
  const std::size_t input_count = program.inputs.size();
  if (call.arguments.size() != input_count + program.outputs.size())
    throw bad_input("the delegate has other inputs and outputs than its call");
  std::vector<Bytes> inputs;
  for (std::size_t i = 0; i < input_count; ++i) inputs.push_back(read(call.arguments[i]));
  const ethos_u::NpuCall made = call_npu(npu_, program, inputs, stop_);
  for (std::size_t i = 0; i < made.outputs.size(); ++i)
    write(call.arguments[input_count + i], made.outputs[i]);
  observations_.add(made, current_place());
}

void Runner::execute(const pte::MoveValue& move) {
  if (place_of(move.source).size != place_of(move.destination).size)
    throw unsupported("a tensor changes its size while the program runs");
  places_[move.destination] = places_[move.source];
}

void Runner::execute(const pte::JumpUnless& jump) {
  const auto* known = std::get_if<bool>(&method_.values.at(jump.condition));
  const bool holds =
      known != nullptr ? *known : std::ranges::count(read(jump.condition), std::byte{0}) == 0;
  if (!holds) next_ = jump.destination;
}

std::vector<CpuCall> Runner::cpu_calls() const {
  std::vector<CpuCall> calls;
  for (std::size_t at = 0; at < runs_.size(); ++at) {
    if (std::holds_alternative<pte::DelegateCall>(method_.instructions[at])) continue;
    const auto first = first_runs_.find(at);
    calls.push_back(first == first_runs_.end() ? CpuCall{} : first->second);
    calls.back().runs = runs_[at];
  }
  return calls;
}

std::vector<Bytes> Runner::call(const std::vector<ByteView>& inputs) {
  if (inputs.size() != method_.inputs.size())
    throw bad_input("the program takes {} inputs, not {}", method_.inputs.size(), inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) write(method_.inputs[i], inputs[i]);
  std::uint64_t executed = 0;
  for (current_ = 0; current_ < method_.instructions.size(); current_ = next_) {
    ensure(!stop_.stop_requested(), "the emulator was stopped");
    if (++executed > kMaxInstructions) {
      throw bad_input("the call has not ended after {} instructions, which is ExecuTorch's limit",
                      kMaxInstructions)
          .at(current_place())
          .remedy("Check the condition of the loop there, and give inputs for which it ends.");
    }
    if (is_first_call_) ++runs_[current_];
    next_ = current_ + 1;
    try {
      std::visit([&](const auto& instruction) { execute(instruction); },
                 method_.instructions[current_]);
    } catch (const Error& error) {
      const std::string inner = error.place().empty() ? "" : ", " + error.place();
      throw Error(error.kind(), error.cause()).at(current_place() + inner).remedy(error.advice());
    }
  }
  is_first_call_ = false;
  std::vector<Bytes> outputs;
  for (const pte::ValueId output : method_.outputs) outputs.push_back(read(output));
  for (std::uint32_t mem_id = 0; mem_id < method_.memory_sizes.size(); ++mem_id) {
    if (const std::uint64_t end = regions_[mem_id].high_water(); end > 0)
      observations_.planned_bytes[mem_id] = end;
  }
  return outputs;
}

}  // namespace paddock::runner
