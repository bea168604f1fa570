#include "core/pipeline/job_data.h"

#include <algorithm>

#include "core/support/error.h"

namespace paddock {
namespace {

constexpr std::size_t kRandomSamples = 4;
constexpr std::size_t kMostSamples = 10'000;
constexpr std::size_t kMostSampleBytes = std::size_t{512} << 20;
constexpr std::size_t kInputsToQuantizeBy = 48;

template <typename Read>
void read_from(const char* place, Read read) {
  try {
    read();
  } catch (Error& error) {
    throw std::move(error).at(place);
  }
}

// Each method has its own number of calls, so its arrays go by their own rows.
void require_numbers_in(const Arrays& arrays, const JobData& read, const UserCalls& calls,
                        std::string_view noun) {
  for (const Array& array : arrays) {
    const ir::Shape& shape = array.type.shape;
    if (read.methods.empty()) {
      require_numbers(array, std::ssize(calls), noun);
    } else {
      require_numbers(array, shape.empty() ? 1 : shape[0], "row");
    }
  }
}

void read_inputs(JobData& read, const Signature& signature, const InputConstraints& constraints,
                 const Arrays& given) {
  if (read.methods.empty()) {
    read.inputs = read_calls(signature.inputs, constraints, given);
    return;
  }
  MethodCalls made = read_calls(read.methods, constraints, given);
  read.inputs = std::move(made.calls);
  read.sequence = std::move(made.sequence);
  read.names_methods = made.names_methods;
}

}  // namespace

JobData read_data(const Signature& signature, const InputConstraints& constraints,
                  const quantize::Options& options, const UserData& data, const Methods& methods) {
  JobData read{.methods = methods};
  if (options.random_calibration) {
    read.samples = UserCalls(seeded_calls(methods, signature.inputs, constraints, kRandomSamples));
  } else if (!data.calibration.empty()) {
    read_from("the calibration data", [&] {
      read.samples = methods.empty()
                         ? read_calls(signature.inputs, constraints, data.calibration, "sample")
                         : read_samples(methods, constraints, data.calibration);
      require_numbers_in(data.calibration, read, read.samples, "sample");
    });
  }
  if (data.inputs.empty()) return read;

  read_inputs(read, signature, constraints, data.inputs);
  if (read.samples.empty() && data.expected.empty()) return read;
  read_from("the inputs", [&] { require_numbers_in(data.inputs, read, read.inputs, "call"); });
  if (!data.expected.empty()) {
    read_from("the expected outputs", [&] {
      read.expected = methods.empty()
                          ? read_expected(signature.outputs, read.inputs, data.expected)
                          : read_expected(methods, {read.inputs, read.sequence, read.names_methods},
                                          data.expected);
    });
  }
  return read;
}

quantize::Data data_to_quantize(const JobData& data, bool has_state) {
  std::size_t sample_bytes = 0;
  for (const ir::Tensor& input : data.samples[0]) sample_bytes += input.bytes().size();
  const std::size_t count = std::clamp<std::size_t>(
      kMostSampleBytes / std::max<std::size_t>(sample_bytes, 1), 1, kMostSamples);
  return {.samples = has_state ? data.samples.first(count) : data.samples.spread(count),
          .inputs = data.inputs.first(kInputsToQuantizeBy),
          .expected = data.expected.first(kInputsToQuantizeBy)};
}

}  // namespace paddock
