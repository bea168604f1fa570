// A job's arrays, checked against its model.
#pragma once

#include "core/data/method_calls.h"
#include "core/transforms/quantize/quantize.h"

namespace paddock {

// Any of these may be empty.
struct UserData {
  Arrays inputs;            // Their shapes fix the dynamic dimensions that the options leave open.
  Arrays calibration;       // Samples with which to quantize a float model.
  Arrays expected;          // The right outputs for the inputs.
  Arrays expected_classes;  // The right class for each of their calls.
};

// Nothing here is held in memory: each call is read when it is asked for.
struct JobData {
  UserCalls inputs;
  UserCalls samples;
  UserCalls expected;
  // If the model has several, the calls are those of the graph that joins them.
  Methods methods;
  CallSequence sequence;       // Of the inputs.
  bool names_methods = false;  // As in MethodCalls.
};

// `signature` has PyTorch's dtypes. Errors say which of the user's files is at fault.
JobData read_data(const Signature& signature, const InputConstraints& constraints,
                  const quantize::Options& options, const UserData& data,
                  const Methods& methods = {});

// As many samples as fit in 512 MiB, and the first few inputs. A model with state gets consecutive
// samples, and another an even spread.
quantize::Data data_to_quantize(const JobData& data, bool has_state);

}  // namespace paddock
