// The ExecuTorch delegate PaddockBackend. Link this file's object into the application, and it
// registers itself.
//
// A call's arguments are the inputs, the outputs, and then each planned arena as a tensor of bytes
// in its own mem_id. So the delegate takes no memory but its handle. In a program with several
// methods, the index of the one to run comes last.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <new>
#include <span>

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/evalue.h>

#include "core/runtime/payload.h"
#include "model_kernels.h"

namespace paddock::runtime {
namespace {

namespace et = executorch::runtime;

struct Handle {
  paddock_model_t model;
  bool has_run = false;
};

et::Error to_error(paddock_status_t status, et::Error error) {
  if (status == PADDOCK_OK) return et::Error::Ok;
  ET_LOG(Error, "PaddockBackend: %s", paddock_status_text(status));
  return error;
}

bool choose_method(paddock_model_t& model, std::int64_t index) {
  const Payload payload(static_cast<const std::byte*>(model.payload));
  if (index < 0 || index >= payload.method_count()) return false;
  const Payload method = payload.method(static_cast<std::uint32_t>(index));
  model.payload = method.start();
  model.payload_size = method.header().size;
  return true;
}

// One call's tensors, held against the payload.
class Call {
 public:
  Call(const paddock_model_t& model, et::Span<et::EValue*> arguments)
      : model_(model),
        payload_(static_cast<const std::byte*>(model.payload)),
        arguments_(arguments) {}

  // Tells the model where its arenas are. An unplanned input or output is its own arena.
  bool bind() const {
    std::size_t next = payload_.inputs().size() + payload_.outputs().size();
    for (std::size_t index = 0; const Arena& arena : payload_.arenas()) {
      const bool is_planned = arena.mem_id != Arena::kUnplanned;
      if (is_planned && !is_tensor(next, arena.size)) return false;
      model_.arenas[index++] = is_planned ? data(next++) : nullptr;
    }
    std::size_t argument = 0;
    for (const auto ports : {payload_.inputs(), payload_.outputs()}) {
      for (const Location& port : ports) {
        if (!is_tensor(argument, port.size)) return false;
        if (port.arena != Location::kInPayload && model_.arenas[port.arena] == nullptr) {
          model_.arenas[port.arena] = data(argument);
        }
        ++argument;
      }
    }
    return next == arguments_.size() && arenas_are_aligned();
  }

  // Inputs and outputs mostly lie where the model wants them. A constant output does not.
  void take_inputs() const {
    for (std::uint32_t index = 0; index < payload_.inputs().size(); ++index) {
      move(paddock_input(&model_, index), data(index), payload_.inputs()[index].size);
    }
  }

  void give_outputs() const {
    for (std::uint32_t index = 0; index < payload_.outputs().size(); ++index) {
      move(data(payload_.inputs().size() + index), paddock_output(&model_, index),
           payload_.outputs()[index].size);
    }
  }

 private:
  static void move(void* target, const void* source, std::size_t size) {
    if (target != source && size > 0) std::memmove(target, source, size);
  }

  bool is_tensor(std::size_t argument, std::size_t size) const {
    return argument < arguments_.size() && arguments_[argument]->isTensor() &&
           arguments_[argument]->toTensor().nbytes() == size &&
           (size == 0 || data(argument) != nullptr);
  }

  void* data(std::size_t argument) const {
    return arguments_[argument]->toTensor().mutable_data_ptr();
  }

  bool arenas_are_aligned() const {
    for (void* start : std::span(model_.arenas, payload_.arenas().size())) {
      if (reinterpret_cast<std::uintptr_t>(start) % kAlignment != 0) return false;
    }
    return true;
  }

  const paddock_model_t& model_;
  Payload payload_;
  et::Span<et::EValue*> arguments_;
};

class Backend final : public et::BackendInterface {
 public:
  bool is_available() const override { return true; }

  // The payload is used where it lies, so `processed` is not freed.
  et::Result<et::DelegateHandle*> init(et::BackendInitContext& context,
                                       et::FreeableBuffer* processed,
                                       et::ArrayRef<et::CompileSpec> /*specs*/) const override {
    paddock_model_t model = {};
    model.api_version = PADDOCK_API_VERSION;
    model.payload = processed->data();
    model.payload_size = static_cast<std::uint32_t>(processed->size());
    model.kernels = model_kernels;
    model.kernel_count = std::size(model_kernels);
    ET_CHECK_OK_OR_RETURN_ERROR(
        to_error(paddock_check(&model), et::Error::DelegateInvalidCompatibility));

    const Payload payload(static_cast<const std::byte*>(model.payload));
    et::MemoryAllocator& allocator = *context.get_runtime_allocator();
    // One more, since an allocator may answer a request for nothing with null.
    model.arenas = allocator.allocateList<void*>(payload.all_arenas().size() + 1);
    void* handle = allocator.allocateInstance<Handle>();
    if (model.arenas == nullptr || handle == nullptr) return et::Error::MemoryAllocationFailed;
    return new (handle) Handle{.model = model};
  }

  et::Error execute(et::BackendExecutionContext& /*context*/, et::DelegateHandle* opaque,
                    et::Span<et::EValue*> arguments) const override {
    Handle& handle = *static_cast<Handle*>(opaque);
    paddock_model_t model = handle.model;
    const bool names_method = !arguments.empty() && arguments[arguments.size() - 1]->isInt();
    if (names_method) {
      ET_CHECK_OR_RETURN_ERROR(choose_method(model, arguments[arguments.size() - 1]->toInt()),
                               InvalidArgument, "PaddockBackend: there is no such method");
      arguments = {arguments.data(), arguments.size() - 1};
    }
    const Call call(model, arguments);
    ET_CHECK_OR_RETURN_ERROR(call.bind(), InvalidArgument,
                             "PaddockBackend: a tensor is missing, has the wrong size, or does not "
                             "start at a multiple of 16 bytes");
    // State lives in the arenas, whose addresses `init` is not told. Methods that share it have
    // a handle each, so the runtime sets it when it loads the main one.
    if (!handle.has_run && !names_method) paddock_reset(&model);
    handle.has_run = true;
    call.take_inputs();
    ET_CHECK_OK_OR_RETURN_ERROR(to_error(paddock_run(&model), et::Error::InvalidArgument));
    call.give_outputs();
    return et::Error::Ok;
  }
};

Backend backend;
[[maybe_unused]] const et::Error kRegistered = et::register_backend({"PaddockBackend", &backend});

}  // namespace
}  // namespace paddock::runtime
