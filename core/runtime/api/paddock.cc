#include "core/runtime/api/paddock.h"

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/runtime/executor.h"

namespace paddock::runtime {
namespace {

Payload payload_of(const paddock_model_t* model) {
  return Payload(static_cast<const std::byte*>(model->payload));
}

Executor executor_of(const paddock_model_t* model) {
  return {payload_of(model), reinterpret_cast<std::byte* const*>(model->arenas),
          reinterpret_cast<KernelFunction* const*>(model->kernels)};
}

paddock_status_t to_status(Defect defect) {
  switch (defect) {
    case Defect::None: return PADDOCK_OK;
    case Defect::Misaligned: return PADDOCK_MISALIGNED;
    case Defect::OtherVersion: return PADDOCK_OTHER_VERSION;
    case Defect::UnknownKernel: return PADDOCK_MISSING_KERNEL;
    default: return PADDOCK_DAMAGED;
  }
}

paddock_status_t to_status(reference::Status status) {
  switch (status) {
    case reference::Status::Ok:
    case reference::Status::Jumps: return PADDOCK_OK;
    case reference::Status::IndexOutOfRange: return PADDOCK_INDEX_OUT_OF_RANGE;
    case reference::Status::DivisionByZero: return PADDOCK_DIVISION_BY_ZERO;
    case reference::Status::BeyondInt32: return PADDOCK_INTEGER_OVERFLOW;
    case reference::Status::UnknownKernel: break;
  }
  return PADDOCK_MISSING_KERNEL;
}

void* address_of(const paddock_model_t* model, std::span<const Location> ports,
                 std::uint32_t index) {
  return index < ports.size() ? executor_of(model).bytes_at(ports[index]).data() : nullptr;
}

paddock_status_t lend(const paddock_model_t* model, std::span<const Location> ports,
                      std::uint32_t index, void* memory) {
  if (index >= ports.size() || ports[index].arena == Location::kInPayload) {
    return PADDOCK_BAD_ARGUMENT;
  }
  const Arena& arena = payload_of(model).arenas()[ports[index].arena];
  if (arena.mem_id != Arena::kUnplanned) return PADDOCK_BAD_ARGUMENT;
  if (reinterpret_cast<std::uintptr_t>(memory) % kAlignment != 0) return PADDOCK_MISALIGNED;
  model->arenas[ports[index].arena] = memory;
  return PADDOCK_OK;
}

}  // namespace

extern "C" {

paddock_status_t paddock_init(const paddock_model_t* model) {
  const paddock_status_t status = paddock_check(model);
  if (status == PADDOCK_OK) paddock_reset(model);
  return status;
}

paddock_status_t paddock_check(const paddock_model_t* model) {
  if (model->api_version != PADDOCK_API_VERSION || model->kernel_count != kKernelCount) {
    return PADDOCK_OTHER_VERSION;
  }
  const Payload payload = payload_of(model);
  const Defect defect = find_defect({payload.start(), model->payload_size});
  if (defect != Defect::None) return to_status(defect);
  for (const Step& step : payload.steps()) {
    if (model->kernels[static_cast<std::size_t>(step.kernel)] == nullptr) {
      return PADDOCK_MISSING_KERNEL;
    }
  }
  return PADDOCK_OK;
}

void paddock_reset(const paddock_model_t* model) { executor_of(model).reset(); }

void* paddock_input(const paddock_model_t* model, std::uint32_t index) {
  return address_of(model, payload_of(model).inputs(), index);
}

const void* paddock_output(const paddock_model_t* model, std::uint32_t index) {
  return address_of(model, payload_of(model).outputs(), index);
}

paddock_status_t paddock_lend_input(const paddock_model_t* model, std::uint32_t index,
                                    void* memory) {
  return lend(model, payload_of(model).inputs(), index, memory);
}

paddock_status_t paddock_lend_output(const paddock_model_t* model, std::uint32_t index,
                                     void* memory) {
  return lend(model, payload_of(model).outputs(), index, memory);
}

paddock_status_t paddock_run(const paddock_model_t* model) {
  const Payload payload = payload_of(model);
  for (std::size_t index = 0; index < payload.arenas().size(); ++index) {
    if (model->arenas[index] == nullptr) return PADDOCK_MISSING_BUFFER;
  }
  const Executor executor = executor_of(model);
  const std::span<const Step> steps = payload.steps();
  return to_status(executor.infer([&](std::uint32_t index) { return executor.run(steps[index]); }));
}

const char* paddock_status_text(paddock_status_t status) {
  switch (status) {
    case PADDOCK_OK: return "no error";
    case PADDOCK_OTHER_VERSION: return "the model was compiled for another version of the runtime";
    case PADDOCK_DAMAGED: return "the model's data is damaged";
    case PADDOCK_MISALIGNED: return "the model's data or memory is misaligned";
    case PADDOCK_MISSING_KERNEL: return "the model needs a kernel that was not linked";
    case PADDOCK_MISSING_BUFFER: return "an unplanned input or output has no memory";
    case PADDOCK_BAD_ARGUMENT: return "there is no such unplanned input or output";
    case PADDOCK_INDEX_OUT_OF_RANGE: return "an index is out of range";
    case PADDOCK_DIVISION_BY_ZERO: return "an integer is divided by zero";
    case PADDOCK_INTEGER_OVERFLOW: return "an integer does not fit in 32 bits";
    default: return "unknown status";
  }
}

}  // extern "C"

}  // namespace paddock::runtime
