// The ethos-u operators that Vela puts in a .tflite file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/backends/ethos_u/vela.h"
#include "core/backends/program.h"
#include "core/formats/tflite/file.h"

namespace paddock::ethos_u {

struct TfliteCall : NpuProgram {
  std::uint64_t fast_scratch_bytes = 0;
  // Of the first subgraph, one for each port. The NPU updates variables, so those are among both.
  ir::Ints input_tensors;
  ir::Ints output_tensors;
};

// Takes any file, and throws BadInput for what TensorFlow Lite Micro would refuse.
TfliteCall read_tflite_call(tflite::File& file, const tflite::fb::Operator& op);

// Of a .tflite file, or of no bytes.
bool has_branch_or_loop(ByteView source);

// Vela makes better programs from a .tflite than from the same model as TOSA. This is its program
// from `source`, if that can take the place of `partition`. Cycles are then by index in `layers`.
std::optional<VelaResult> in_place_of(const ir::Graph& partition, const std::vector<Layer>& layers,
                                      ByteView source, const VelaTflite& compiled,
                                      const std::string& accelerator);

}  // namespace paddock::ethos_u
