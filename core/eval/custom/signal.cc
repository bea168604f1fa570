#include "core/eval/custom/signal.h"

#include <initializer_list>
#include <vector>

#include "core/ir/custom/signal.h"

namespace paddock::eval {
namespace signal_calls {

namespace routines = runtime::signal;
using ir::Value;
using runtime::Kernel;

std::int32_t count(std::int64_t number) { return static_cast<std::int32_t>(number); }

template <typename Parameters>
Bytes packed(const Parameters& parameters, std::initializer_list<ByteView> tables = {}) {
  const ByteView head = std::as_bytes(std::span(&parameters, 1));
  Bytes bytes(head.begin(), head.end());
  for (const ByteView table : tables) bytes.insert(bytes.end(), table.begin(), table.end());
  return bytes;
}

Bytes elements(Value x) { return packed(routines::Elements{count(x.type().elements())}); }

SignalCall window(Value node) {
  const std::int64_t length = node.operand(1).dim(0);
  return {Kernel::SignalWindow, routines::window,
          packed(routines::Window{.rows = count(node.type().elements() / length),
                                  .length = count(length),
                                  .shift = count(node.attributes().integer("shift"))})};
}

SignalCall transform(Value node, Value samples, Kernel kernel, routines::Routine* routine) {
  const ir::Ints& radices = node.attributes().ints("radices");
  routines::Fft fft{.rows = count(node.type().elements() / node.dim(-1)),
                    .points = count(ir::element_count(radices)),
                    .samples = count(samples.dim(-1))};
  for (std::size_t stage = 0; stage < radices.size(); ++stage)
    fft.radices.at(stage) = radices[stage];
  return {
      .kernel = kernel,
      .routine = routine,
      .parameters = packed(fft, {node.attributes().tensor("twiddles").bytes()}),
      .in_place = false,
      .scratch_bytes = static_cast<std::uint64_t>(4 * (fft.points + 1) * size_of(node.dtype()))};
}

SignalCall forward(Value node) {
  return node.dtype() == ir::Dtype::Int16
             ? transform(node, node.operand(0), Kernel::SignalRfftInt16, routines::rfft_int16)
             : transform(node, node.operand(0), Kernel::SignalRfftInt32, routines::rfft_int32);
}

SignalCall inverse(Value node) {
  return node.dtype() == ir::Dtype::Int16
             ? transform(node, node, Kernel::SignalIrfftInt16, routines::irfft_int16)
             : transform(node, node, Kernel::SignalIrfftInt32, routines::irfft_int32);
}

SignalCall filter_bank(Value node) {
  const ir::Attributes& at = node.attributes();
  std::vector<routines::FilterBank::Band> bands;
  for (std::int64_t band = 0; band < node.dim(0); ++band)
    bands.push_back({count(at.ints("starts")[band]), count(at.ints("widths")[band])});
  return {.kernel = Kernel::SignalFilterBank,
          .routine = routines::filter_bank,
          .parameters = packed(routines::FilterBank{count(node.dim(0))},
                               {std::as_bytes(std::span(bands)), at.tensor("weights").bytes()}),
          .in_place = false};
}

std::optional<SignalCall> on_samples(Value node) {
  if (node.is(custom::kSignalWindow)) return window(node);
  if (node.is(custom::kSignalHeadroom))
    return {{Kernel::SignalHeadroom, routines::headroom, elements(node.operand(0))}};
  if (node.is(custom::kSignalScaleUp))
    return {{Kernel::SignalScaleUp, routines::scale_up, elements(node)}};
  if (node.is(custom::kSignalRfft)) return forward(node);
  if (node.is(custom::kSignalIrfft)) return inverse(node);
  if (node.is(custom::kSignalEnergy))
    return {{Kernel::SignalEnergy, routines::energy, elements(node)}};
  return std::nullopt;
}

std::optional<SignalCall> on_channels(Value node) {
  if (node.is(custom::kSignalFilterBank)) return filter_bank(node);
  if (node.is(custom::kSignalSquareRoot))
    return {{Kernel::SignalSquareRoot, routines::square_root, elements(node)}};
  if (node.is(custom::kSignalNoiseEstimate)) {
    return {{Kernel::SignalNoiseEstimate, routines::noise_estimate,
             packed(custom::noise_estimate_attributes(node))}};
  }
  if (node.is(custom::kSignalSubtraction)) {
    return {{Kernel::SignalSubtraction, routines::subtraction,
             packed(custom::subtraction_attributes(node))}};
  }
  if (node.is(custom::kSignalGainControl)) {
    return {{Kernel::SignalGainControl, routines::gain_control,
             packed(custom::gain_control_attributes(node))}};
  }
  if (node.is(custom::kSignalLogarithm)) {
    const ByteView corrections = node.attributes().tensor("corrections").bytes();
    return {{Kernel::SignalLogarithm, routines::logarithm,
             packed(custom::logarithm_attributes(node), {corrections})}};
  }
  return std::nullopt;
}

}  // namespace signal_calls

std::optional<SignalCall> encode_signal(ir::Value node) {
  std::optional<SignalCall> call = signal_calls::on_samples(node);
  return call ? call : signal_calls::on_channels(node);
}

std::optional<ir::Tensor> evaluate_signal(ir::Value node, std::span<const ir::Tensor> operands) {
  const std::optional<SignalCall> encoded = encode_signal(node);
  if (!encoded) return std::nullopt;
  Bytes result(node.type().size_bytes());
  Bytes scratch(encoded->scratch_bytes);
  runtime::signal::Call call{.parameter_bytes = encoded->parameters.data()};
  std::size_t next = 0;
  // Routines write only their result and their scratch.
  for (const ir::Tensor& operand : operands)
    call.operands.at(next++) = const_cast<std::byte*>(operand.bytes().data());
  call.operands.at(next++) = result.data();
  if (!scratch.empty()) call.operands.at(next) = scratch.data();
  encoded->routine(call);
  return ir::Tensor(node.dtype(), node.shape(), std::move(result));
}

}  // namespace paddock::eval
