#include "core/runtime/kernels/fourier.h"

#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {
namespace {

template <typename T>
Status run_fourier(const Operands& operands) {
  simd::fft::transform_frames<T>(
      {operands.parameters<Fourier>(), operands.at<T>(1), operands.at<std::int32_t>(2)},
      operands.at<simd::fft::SampleOf<T>>(0), operands.at<T>(3), operands.at<T>(4));
  return Status::Ok;
}

}  // namespace

Status fourier_kernel(const Operands& operands) { return run_fourier<std::int32_t>(operands); }

Status fourier_float_kernel(const Operands& operands) { return run_fourier<float>(operands); }

}  // namespace paddock::runtime
