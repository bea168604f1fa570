#include "core/runtime/signal/signal.h"

#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {
namespace {

[[gnu::noinline]] Status run_routine(signal::Routine& routine, const Operands& operands) {
  signal::Call call{.parameter_bytes = &operands.parameters<std::byte>()};
  if (operands.count() > call.operands.size()) return Status::UnknownKernel;
  for (std::size_t i = 0; i < operands.count(); ++i) call.operands[i] = operands.at(i);
  routine(call);
  return Status::Ok;
}

}  // namespace

#define PADDOCK_SIGNAL_KERNEL(name)                         \
  Status signal_##name##_kernel(const Operands& operands) { \
    return run_routine(signal::name, operands);             \
  }

PADDOCK_SIGNAL_KERNEL(window)
PADDOCK_SIGNAL_KERNEL(headroom)
PADDOCK_SIGNAL_KERNEL(scale_up)
PADDOCK_SIGNAL_KERNEL(rfft_int16)
PADDOCK_SIGNAL_KERNEL(rfft_int32)
PADDOCK_SIGNAL_KERNEL(irfft_int16)
PADDOCK_SIGNAL_KERNEL(irfft_int32)
PADDOCK_SIGNAL_KERNEL(energy)
PADDOCK_SIGNAL_KERNEL(filter_bank)
PADDOCK_SIGNAL_KERNEL(square_root)
PADDOCK_SIGNAL_KERNEL(noise_estimate)
PADDOCK_SIGNAL_KERNEL(subtraction)
PADDOCK_SIGNAL_KERNEL(gain_control)
PADDOCK_SIGNAL_KERNEL(logarithm)

#undef PADDOCK_SIGNAL_KERNEL

}  // namespace paddock::runtime
