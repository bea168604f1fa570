#include "server/steps/calls.h"

#include <utility>

#include "core/support/option_ref.h"
#include "server/common/messages.h"

namespace paddock::server {
namespace {

v1::Call call_message(const std::vector<ir::Tensor>& tensors, std::uint32_t method) {
  v1::Call call;
  for (const ir::Tensor& tensor : tensors) call.add_tensors(std::string(text_of(tensor.bytes())));
  call.set_method(method);
  return call;
}

// RunInput and RunOutput both hold calls.
template <typename Message>
v1::Blob put_with_calls(Message message, const Calls& calls, const Blobs& blobs,
                        const CallSequence& sequence = {}) {
  for (std::size_t call = 0; call < calls.size(); ++call)
    *message.add_calls() = call_message(calls[call], sequence.empty() ? 0 : sequence[call]);
  std::string bytes;
  if (!message.SerializeToString(&bytes)) {
    throw unsupported("the program and its data come to more than the 2 GiB that a run may have")
        .remedy(fmt::format("Give fewer {}.", option_ref("target-calls")));
  }
  return blobs.put(bytes);
}

}  // namespace

void name_target(v1::RunInput& input, const Target& target) {
  if (target.description.empty()) input.set_target(target.name);
  input.set_target_file(target.description);
}

PendingRun pending_run_of(const Target& target, const Program& program, const Signature& signature,
                          const UserCalls& given, const Calls& inputs, const Blobs& blobs,
                          const CallSequence& sequence, const TargetCalls& timed) {
  v1::RunInput input;
  if (target.kind->runtime == Runtime::Paddock) {
    input.set_payload(std::string(text_of(program.payload)));
  } else {
    input.set_pte(std::string(text_of(program.pte)));
    if (program.npu) input.set_npu_fast_scratch_bytes(program.npu->fast_scratch_bytes);
    // As in Arm's Corstone-320 and Corstone-300.
    const char* usual = target.core.starts_with("ethos-u85") ? "cortex-m85" : "cortex-m55";
    input.set_host_core(target.host_core.empty() ? usual : target.host_core);
  }
  for (const TensorSpec& spec : signature.outputs) {
    input.add_output_bytes(spec.type.size_bytes());
  }
  name_target(input, target);
  for (std::size_t call = 0; call < timed.inputs.size(); ++call)
    *input.add_timed_calls() = call_message(timed.inputs[call], timed.sequence[call]);

  PendingRun run;
  run.set_core(target.core);
  run.set_calls(static_cast<std::uint32_t>(inputs.size()));
  run.set_stacked(given.stacking().has_axis);
  run.set_seeded_inputs(given.empty());
  run.mutable_methods()->Assign(sequence.begin(), sequence.end());
  *run.mutable_input() = put_with_calls(std::move(input), inputs, blobs, sequence);
  return run;
}

v1::Blob put_run_output(const Calls& outputs, const Blobs& blobs) {
  return put_with_calls(v1::RunOutput(), outputs, blobs);
}

Calls read_run_output(const v1::Blob& blob, const std::vector<TensorSpec>& specs,
                      const Blobs& blobs) {
  return read_run_output(blob, {specs}, {}, blobs);
}

Calls read_run_output(const v1::Blob& blob, const std::vector<std::vector<TensorSpec>>& by_method,
                      const CallSequence& sequence, const Blobs& blobs) {
  v1::RunOutput output;
  const Bytes stored = blobs.read(blob);
  ensure(std::in_range<int>(stored.size()) &&
             output.ParseFromArray(stored.data(), static_cast<int>(stored.size())),
         "the worker's outputs cannot be read");
  Calls calls;
  for (const v1::Call& call : output.calls()) {
    const auto& specs = by_method.at(calls.size() < sequence.size() ? sequence[calls.size()] : 0);
    ensure(std::cmp_equal(call.tensors_size(), specs.size()),
           "the worker returned {} outputs for a program with {}", call.tensors_size(),
           specs.size());
    auto& tensors = calls.emplace_back();
    for (int index = 0; const TensorSpec& spec : specs) {
      const ByteView bytes = bytes_of(call.tensors(index++));
      ensure(std::cmp_equal(bytes.size(), spec.type.size_bytes()),
             "the worker returned {} bytes for {}", bytes.size(), ir::to_string(spec.type));
      tensors.emplace_back(spec.type.dtype, ir::permuted(spec.type.shape, spec.dim_order),
                           Bytes(bytes.begin(), bytes.end()));
    }
  }
  return calls;
}

v1::File put_outputs_npz(const DataFile& file, const Blobs& blobs) {
  return make_file("outputs.npz", blobs.put(file));
}

}  // namespace paddock::server
