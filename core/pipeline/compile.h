// Compiles the bytes of a model to a deployable program.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/backends/backend.h"
#include "core/backends/shortfalls.h"
#include "core/ir/constraints.h"
#include "core/ir/graph.h"
#include "core/pipeline/fallback.h"
#include "core/pipeline/job_data.h"
#include "core/pipeline/measurement.h"
#include "core/pipeline/stage_check.h"
#include "core/support/bytes.h"
#include "core/support/data_file.h"
#include "core/transforms/layout/transpose_note.h"
#include "core/transforms/quantize/quantize.h"

namespace paddock {

enum class Io : std::uint8_t {
  Float,  // Inputs and outputs keep the model's dtypes.
  Int8,   // The caller quantizes what the model would quantize at once, and dequantizes likewise.
  Int16,
};

struct CompileOptions {
  Target target;
  Io io = Io::Float;
  // Fixes dynamic dimensions. Keys are argument names or input_0, input_1, ...
  std::map<std::string, ir::Shape> shapes;
  std::map<std::string, std::string> states;  // For an input, the output that is fed back to it.
  std::string main_method;                    // Empty for the default.
  // For a method beside the main one, which need not have an input or output that `io` changes.
  bool tolerates_float_io = false;
  quantize::Options quantize;
  BackendOptions backend;
  bool dump_ir = false;
  // The program is to be run. Its outputs are then kept, and the stages are checked even if the
  // user gave no data.
  bool will_run = false;
  // Told how many calls the host has evaluated, from any one thread at a time.
  std::function<void(std::size_t done, std::size_t total)> on_progress;
};

struct IrDump {
  std::string stage;  // Sorts in the order of the stages: 1-import, 2-fold, ...
  std::string text;
};

// A method as it is before it is linked.
struct BuiltMethod {
  Program program;
  std::vector<TransposeNote> transposes;
  std::vector<FallbackOp> fallbacks;
};

// If there are `methods`, the signature, the graph and the calls are those that join them.
struct Compilation {
  Signature signature;
  InputConstraints constraints;
  std::vector<std::string> notes;  // The front end's.
  ir::Graph graph;                 // What the host evaluator runs.
  std::vector<TransposeNote> transposes;
  std::vector<FallbackOp> fallbacks;
  Program program;
  // If there are any, the program is the one that came closest, and has not been evaluated.
  std::vector<Shortfall> shortfalls;
  std::vector<IrDump> dumps;
  std::optional<quantize::Summary> quantization;
  std::optional<quantize::Accuracy> accuracy;
  std::optional<Measurement> measurement;
  std::optional<CompilerCheck> check;
  UserCalls inputs;
  std::optional<DataFile> outputs;  // For a run with inputs: the host's outputs.npz.
  bool has_methods = false;         // Even if `methods` is empty, because one of them does not fit.
  Methods methods;
  std::vector<BuiltMethod> built_methods;
  CallSequence sequence;       // Of the inputs.
  bool names_methods = false;  // As in MethodCalls.
};

// `model` is a file of any front end's, and is freed as soon as it has been read. Throws Error.
Compilation compile(Bytes model, const CompileOptions& options, const UserData& data = {});

}  // namespace paddock
