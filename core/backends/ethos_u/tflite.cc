#include "core/backends/ethos_u/tflite.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "core/backends/ethos_u/npu_call.h"
#include "core/eval/evaluator.h"
#include "core/support/error.h"

namespace paddock::ethos_u {
namespace {

namespace fb = tflite::fb;

// The first inputs of the operator. The model's own tensors follow.
enum FixedInput : std::uint8_t { kCommands, kWeights, kScratch, kFastScratch, kFixedInputs };

Error damaged_operator(std::string_view fault) {
  return bad_input("an ethos-u operator is damaged: {}", fault)
      .remedy("Compile the model with Vela again.");
}

// The plan has three words of header, and then an offset in the arena for each tensor.
std::int64_t arena_offset(ByteView plan, std::int64_t tensor) {
  std::int32_t offset = -1;
  const std::size_t at = (3 + tensor) * sizeof offset;
  if (at + sizeof offset <= plan.size()) std::memcpy(&offset, &plan[at], sizeof offset);
  if (offset < 0) throw damaged_operator(fmt::format("tensor {} has no planned address", tensor));
  return offset;
}

// Vela gives TensorFlow Lite Micro's bits for these, as tests/conformance/test_npu_tflite.py shows.
// A few calls on noise could not tell, as later layers hide a wrong last bit.
bool is_exact_in_vela(tflite::File& file, const fb::Operator& op) {
  const ir::Ints outputs = file.ints(op.outputs());
  if (outputs.empty()) return false;
  const fb::Element result = file.tensor(file.subgraph(0), outputs[0]).element();
  switch (file.builtin_of(op)) {
    using enum fb::Builtin;
    case CONCATENATION:
    case DEQUANTIZE:
    case EXPAND_DIMS:
    case PAD:
    case QUANTIZE:
    case RESHAPE:
    case SQUEEZE: return true;
    case ADD:
    case AVERAGE_POOL_2D:
    case CONV_2D:
    case DEPTHWISE_CONV_2D:
    case FULLY_CONNECTED:
    case MAX_POOL_2D:
    case MEAN:
    case MUL:
    case SOFTMAX:
    case SUB:
    case TANH: return result == fb::Element::INT8 || result == fb::Element::INT16;
    case HARD_SWISH:
    case LEAKY_RELU:
    case LOGISTIC:
    case RELU: return result == fb::Element::INT8;
    default: return false;
  }
}

// Vela has an order of its own.
void sort_ports(std::vector<VelaPort>& ports, const ir::Ints& tensors, const ir::Ints& wanted) {
  if (!std::ranges::is_permutation(tensors, wanted)) return;
  const std::vector<VelaPort> unsorted = ports;
  for (std::size_t i = 0; i < ports.size(); ++i)
    ports[i] = unsorted[std::ranges::find(tensors, wanted[i]) - tensors.begin()];
}

std::optional<TfliteCall> only_call(ByteView compiled) {
  tflite::File file(compiled);
  const std::vector<const fb::Operator*> calls = file.npu_operators();
  if (calls.size() != 1) return std::nullopt;
  TfliteCall call = read_tflite_call(file, *calls[0]);
  sort_ports(call.inputs, call.input_tensors, file.ints(file.subgraph(0).inputs()));
  sort_ports(call.outputs, call.output_tensors, file.ints(file.subgraph(0).outputs()));
  return call;
}

// The last of a few calls on noise, if all give the partition's results. Loud noise saturates a
// model, so each call's is quieter.
std::optional<NpuCall> call_alike(const ir::Graph& partition, const NpuProgram& program,
                                  const Npu& npu) {
  NpuCall call;
  std::mt19937 random(partition.size());
  eval::Evaluator evaluator(partition);
  for (const std::int64_t quieter : {1, 4, 16}) {
    std::vector<ir::Tensor> tensors;
    std::vector<Bytes> inputs;
    for (const auto& [name, value] : partition.inputs()) {
      const std::int64_t least = ir::lowest(value.dtype());
      const std::int64_t count = ir::highest(value.dtype()) - least + 1;
      ir::Ints numbers(value.type().elements());
      for (std::int64_t& number : numbers)
        number = (least + static_cast<std::int64_t>(random()) % count) / quieter;
      const ByteView bytes =
          tensors.emplace_back(ir::Tensor::from_ints(value.dtype(), value.shape(), numbers))
              .bytes();
      inputs.emplace_back(bytes.begin(), bytes.end());
    }
    call = call_npu(npu, program, inputs);
    if (call.unwritten.bytes != 0 ||
        !std::ranges::equal(call.outputs, evaluator.run(tensors), std::ranges::equal, {},
                            &ir::Tensor::bytes))
      return std::nullopt;
  }
  return call;
}

// A layer goes by the name of its operator's first output. One that has none left counts with the
// layer before it.
std::map<std::size_t, std::uint64_t> cycles_by_layer(tflite::File& file, const VelaTflite& compiled,
                                                     const std::vector<Layer>& layers) {
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = layers.size(); i-- > 0;) {
    const auto [known, is_new] = by_name.try_emplace(layers[i].origin.node, i);
    if (layers[i].macs >= layers[known->second].macs) known->second = i;
  }
  const fb::Subgraph& main = file.subgraph(0);
  std::map<std::size_t, std::uint64_t> cycles;
  std::size_t owner = 0;
  for (const auto& [position, count] : compiled.operator_cycles) {
    const ir::Ints outputs = file.ints(main.operators()->Get(position)->outputs());
    const auto named = by_name.find(file.text(file.tensor(main, outputs.at(0)).name()));
    if (named != by_name.end()) owner = named->second;
    cycles[owner] += count;
  }
  return cycles;
}

}  // namespace

TfliteCall read_tflite_call(tflite::File& file, const fb::Operator& op) {
  const ir::Ints inputs = file.ints(op.inputs());
  if (inputs.size() < kFixedInputs) throw damaged_operator("it has too few inputs");
  const auto tensor = [&](std::int64_t index) -> const fb::Tensor& {
    return file.tensor(file.subgraph(0), index);
  };
  const auto data_of = [&](FixedInput input) {
    const ByteView data = file.data_of(tensor(inputs[input]));
    return Bytes(data.begin(), data.end());
  };
  const auto elements = [&](std::int64_t index) {
    return ir::element_count(file.ints(tensor(index).shape()));
  };
  TfliteCall call{{.commands = data_of(kCommands),
                   .weights = data_of(kWeights),
                   .scratch_bytes = static_cast<std::uint64_t>(elements(inputs[kScratch]))},
                  static_cast<std::uint64_t>(elements(inputs[kFastScratch])),
                  {inputs.begin() + kFixedInputs, inputs.end()},
                  file.ints(op.outputs())};
  const ByteView plan = file.metadata("OfflineMemoryAllocation");
  const auto port_of = [&](std::int64_t index) {
    const std::optional<ir::Dtype> dtype = tflite::dtype_of(tensor(index).element());
    if (!dtype) throw damaged_operator(fmt::format("tensor {} has an unknown type", index));
    VelaPort port{ir::Ints(kPortRank, 1), size_of(*dtype),
                  arena_offset(plan, index) - arena_offset(plan, inputs[kScratch]),
                  npu::kScratchRegion};
    port.shape.back() = elements(index);
    return port;
  };
  for (const std::int64_t index : call.input_tensors) {
    call.inputs.push_back(port_of(index));
    if (tensor(index).is_variable()) call.output_tensors.push_back(index);
  }
  for (const std::int64_t index : call.output_tensors) call.outputs.push_back(port_of(index));
  return call;
}

bool has_branch_or_loop(ByteView source) {
  if (source.empty()) return false;
  tflite::File file(source);
  const auto* operators = file.subgraph(0).operators();
  return operators != nullptr &&
         std::any_of(operators->begin(), operators->end(), [&](const fb::Operator* op) {
           const fb::Builtin builtin = file.builtin_of(*op);
           return builtin == fb::Builtin::IF || builtin == fb::Builtin::WHILE;
         });
}

std::optional<VelaResult> in_place_of(const ir::Graph& partition, const std::vector<Layer>& layers,
                                      ByteView source, const VelaTflite& compiled,
                                      const std::string& accelerator) {
  tflite::File file(source);
  const auto is_exact = [&](const fb::Operator* op) { return is_exact_in_vela(file, *op); };
  const auto* operators = file.subgraph(0).operators();
  if (operators == nullptr || !std::all_of(operators->begin(), operators->end(), is_exact))
    return std::nullopt;
  try {
    std::optional<TfliteCall> call = only_call(compiled.file);
    if (!call || !has_ports_of(partition, *call)) return std::nullopt;
    const std::optional<NpuCall> made = call_alike(
        partition, *call, {npu::find_accelerator(accelerator), call->fast_scratch_bytes});
    if (!made) return std::nullopt;
    // Without a memory of its own, the fast scratch is another name for the scratch, and unused.
    return VelaResult{*call, made->fast_scratch_bytes == 0 ? 0 : call->fast_scratch_bytes,
                      compiled.cycles, compiled.clock_hz, cycles_by_layer(file, compiled, layers)};
  } catch (const Error&) {
    return std::nullopt;  // The emulator has found a fault in it.
  }
}

}  // namespace paddock::ethos_u
