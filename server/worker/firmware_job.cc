#include "server/worker/firmware_job.h"

namespace paddock::server {
namespace {

Bytes to_bytes(const std::string& text) {
  const ByteView view = bytes_of(text);
  return {view.begin(), view.end()};
}

v1::Fault::Kind fault_kind(qemu::FaultKind kind) {
  switch (kind) {
    case qemu::FaultKind::Job: return v1::Fault::JOB;
    case qemu::FaultKind::NoRoom: return v1::Fault::NO_ROOM;
    case qemu::FaultKind::TimedOut: return v1::Fault::TIMED_OUT;
    case qemu::FaultKind::Farm:
    case qemu::FaultKind::Cancelled: break;
  }
  return v1::Fault::FARM;
}

}  // namespace

Target target_of(const RunRequest& request) {
  const v1::RunInput& input = request.input;
  if (!input.target_file().empty()) return parse_target(input.target_file());
  return find_target(input.target().empty() ? request.core : input.target());
}

qemu::Job to_job(const RunRequest& request) {
  const Target target = target_of(request);
  qemu::Job job{.core = request.core,
                .runtime_variant = target.runtime_variant,
                .payload = to_bytes(request.input.payload()),
                .machine = target.machine,
                .time_limit = request.time_limit};
  for (const v1::Call& call : request.input.calls()) {
    job.methods.push_back(call.method());
    qemu::Call& tensors = job.inputs.emplace_back();
    for (const std::string& tensor : call.tensors()) tensors.push_back(to_bytes(tensor));
  }
  return job;
}

RunReply to_reply(const qemu::Measurements& found) {
  RunReply reply;
  for (const qemu::Call& tensors : found.outputs) {
    v1::Call& call = *reply.output.add_calls();
    for (const Bytes& tensor : tensors) call.add_tensors(std::string(text_of(tensor)));
  }
  v1::Measurements& measurements = *reply.result.mutable_measurements();
  measurements.set_stack_bytes(found.stack_bytes);
  measurements.mutable_layer_runs()->Assign(found.layer_runs.begin(), found.layer_runs.end());
  for (const qemu::RegionObservation& region : found.regions) {
    v1::RegionObservation& observation = *measurements.add_regions();
    observation.set_mem_id(region.mem_id);
    observation.set_observed_bytes(region.observed_bytes);
  }
  return reply;
}

v1::Fault to_fault(const qemu::Fault& found) {
  v1::Fault fault;
  fault.set_kind(fault_kind(found.kind));
  fault.set_cause(found.cause);
  if (found.layer) fault.set_layer(*found.layer);
  return fault;
}

}  // namespace paddock::server
