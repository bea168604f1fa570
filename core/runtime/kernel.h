// The kernels that a payload may name.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// X(its enumerator, its name). The function of each is NAME_kernel, and parameters.h has its
// parameters and operands. Payloads store positions in this list, so new kernels go at its end.
#define PADDOCK_KERNELS(X)                                               \
  X(ReferenceUnary, reference_unary)                                     \
  X(ReferenceBinary, reference_binary)                                   \
  X(ReferenceConversion, reference_conversion)                           \
  X(ReferenceConvolution, reference_convolution)                         \
  X(ReferenceImage, reference_image)                                     \
  X(ReferenceReduction, reference_reduction)                             \
  X(ReferenceMovement, reference_movement)                               \
  X(Copy, copy)                                                          \
  X(Rearrange, rearrange)                                                \
  X(Conv, conv)                                                          \
  X(Conv16, conv_16)                                                     \
  X(Conv32, conv_32)                                                     \
  X(Conv48, conv_48)                                                     \
  X(Conv64, conv_64)                                                     \
  X(ConvGeneral, conv_general)                                           \
  X(ConvInt16, conv_int16)                                               \
  X(ConvFloat, conv_float)                                               \
  X(FullyConnected, fully_connected)                                     \
  X(FullyConnected64, fully_connected_64)                                \
  X(FullyConnected128, fully_connected_128)                              \
  X(Depthwise, depthwise)                                                \
  X(Depthwise16, depthwise_16)                                           \
  X(Depthwise32, depthwise_32)                                           \
  X(Depthwise3x3, depthwise_3x3)                                         \
  X(Depthwise3x3Stride2, depthwise_3x3_stride_2)                         \
  X(DepthwiseInt16, depthwise_int16)                                     \
  X(DepthwiseFloat, depthwise_float)                                     \
  X(Matmul, matmul)                                                      \
  X(MatmulInt16, matmul_int16)                                           \
  X(MatmulFloat, matmul_float)                                           \
  X(Binary, binary)                                                      \
  X(Lookup, lookup)                                                      \
  X(Formula, formula)                                                    \
  X(FormulaFloat, formula_float)                                         \
  X(Quantize, quantize)                                                  \
  X(Dequantize, dequantize)                                              \
  X(Reduce, reduce)                                                      \
  X(ReduceFloat, reduce_float)                                           \
  X(AvgPool, avg_pool)                                                   \
  X(AvgPoolInt16, avg_pool_int16)                                        \
  X(AvgPoolFloat, avg_pool_float)                                        \
  X(MaxPool, max_pool)                                                   \
  X(MaxPoolInt16, max_pool_int16)                                        \
  X(MaxPoolFloat, max_pool_float)                                        \
  X(ResizeNearest, resize_nearest)                                       \
  X(ResizeBilinear, resize_bilinear)                                     \
  X(ResizeBilinearFloat, resize_bilinear_float)                          \
  X(LookupByChannel, lookup_by_channel)                                  \
  X(ConvDoubleRound, conv_double_round)                                  \
  X(Conv16DoubleRound, conv_16_double_round)                             \
  X(Conv32DoubleRound, conv_32_double_round)                             \
  X(Conv48DoubleRound, conv_48_double_round)                             \
  X(Conv64DoubleRound, conv_64_double_round)                             \
  X(ConvGeneralDoubleRound, conv_general_double_round)                   \
  X(ConvInt16DoubleRound, conv_int16_double_round)                       \
  X(FullyConnectedDoubleRound, fully_connected_double_round)             \
  X(FullyConnected64DoubleRound, fully_connected_64_double_round)        \
  X(FullyConnected128DoubleRound, fully_connected_128_double_round)      \
  X(DepthwiseDoubleRound, depthwise_double_round)                        \
  X(Depthwise16DoubleRound, depthwise_16_double_round)                   \
  X(Depthwise32DoubleRound, depthwise_32_double_round)                   \
  X(Depthwise3x3DoubleRound, depthwise_3x3_double_round)                 \
  X(Depthwise3x3Stride2DoubleRound, depthwise_3x3_stride_2_double_round) \
  X(DepthwiseInt16DoubleRound, depthwise_int16_double_round)             \
  X(MatmulDoubleRound, matmul_double_round)                              \
  X(ConvAsymmetric, conv_asymmetric)                                     \
  X(DepthwiseAsymmetric, depthwise_asymmetric)                           \
  X(QuantizeByDivision, quantize_by_division)                            \
  X(Terms, terms)                                                        \
  X(Interpolate, interpolate)                                            \
  X(SumOfSquares, sum_of_squares)                                        \
  X(Softmax, softmax)                                                    \
  X(Attention, attention)                                                \
  X(Gates, gates)                                                        \
  X(GatesDoubleRound, gates_double_round)                                \
  X(MatmulShallow, matmul_shallow)                                       \
  X(SumPool, sum_pool)                                                   \
  X(ResizeRescaled, resize_rescaled)                                     \
  X(Pad, pad)                                                            \
  X(Gather, gather)                                                      \
  X(Argmax, argmax)                                                      \
  X(Log, log)                                                            \
  X(FromFloat16, from_float16)                                           \
  X(ToFloat16, to_float16)                                               \
  X(Generated, generated)                                                \
  X(GeneratedHalves, generated_halves)                                   \
  X(GeneratedPairs, generated_pairs)                                     \
  X(GeneratedFullyConnected, generated_fully_connected)                  \
  X(ConvInt4, conv_int4)                                                 \
  X(ConvInt4DoubleRound, conv_int4_double_round)                         \
  X(ConvInt4General, conv_int4_general)                                  \
  X(ConvInt4GeneralDoubleRound, conv_int4_general_double_round)          \
  X(ConvInt4Int16, conv_int4_int16)                                      \
  X(ConvInt4Int16DoubleRound, conv_int4_int16_double_round)              \
  X(ConvInt4Float, conv_int4_float)                                      \
  X(ConvInt8Float, conv_int8_float)                                      \
  X(ConvExactFloat, conv_exact_float)                                    \
  X(GatherPacked, gather_packed)                                         \
  X(Jump, jump)                                                          \
  X(Loop, loop)                                                          \
  X(Repeat, repeat)                                                      \
  X(Collect, collect)                                                    \
  X(SignalWindow, signal_window)                                         \
  X(SignalHeadroom, signal_headroom)                                     \
  X(SignalScaleUp, signal_scale_up)                                      \
  X(SignalRfftInt16, signal_rfft_int16)                                  \
  X(SignalRfftInt32, signal_rfft_int32)                                  \
  X(SignalIrfftInt16, signal_irfft_int16)                                \
  X(SignalIrfftInt32, signal_irfft_int32)                                \
  X(SignalEnergy, signal_energy)                                         \
  X(SignalFilterBank, signal_filter_bank)                                \
  X(SignalSquareRoot, signal_square_root)                                \
  X(SignalNoiseEstimate, signal_noise_estimate)                          \
  X(SignalSubtraction, signal_subtraction)                               \
  X(SignalGainControl, signal_gain_control)                              \
  X(SignalLogarithm, signal_logarithm)                                   \
  X(TopK, top_k)                                                         \
  X(Nms, nms)                                                            \
  X(ScatterReduce, scatter_reduce)                                       \
  X(Fourier, fourier)                                                    \
  X(FourierFloat, fourier_float)                                         \
  X(FakeQuantize, fake_quantize)                                         \
  X(DynamicLinear, dynamic_linear)                                       \
  X(DynamicLinearInt4, dynamic_linear_int4)

namespace paddock::runtime {

#define PADDOCK_ENUMERATOR(enumerator, name) enumerator,
enum class Kernel : std::uint32_t { PADDOCK_KERNELS(PADDOCK_ENUMERATOR) };
#undef PADDOCK_ENUMERATOR

#define PADDOCK_NAME(enumerator, name) std::string_view(#name),
inline constexpr std::array kKernelNames = {PADDOCK_KERNELS(PADDOCK_NAME)};
#undef PADDOCK_NAME

inline constexpr std::uint32_t kKernelCount = kKernelNames.size();

constexpr bool is_reference(Kernel kernel) { return kernel <= Kernel::ReferenceMovement; }

constexpr std::string_view name_of(Kernel kernel) {
  return kKernelNames[static_cast<std::size_t>(kernel)];
}

}  // namespace paddock::runtime
