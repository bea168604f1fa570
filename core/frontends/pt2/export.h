// What torch.export.save wrote, as plain data.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/ir/origin.h"
#include "core/ir/type.h"

namespace paddock::pt2 {

// A size, stride or offset.
struct Extent {
  std::optional<std::int64_t> traced;  // Its value when the model was exported.
  std::string expression;              // In SymPy's notation; empty if it is static.
};

struct TensorMeta {
  std::optional<ir::Dtype> dtype;  // Absent for those that Paddock lacks, such as float8.
  std::vector<Extent> sizes;
  std::vector<Extent> strides;
  Extent offset;
  bool is_complex = false;  // All the above are then those of its pairs of floats.
};

struct ExportedGraph;

// The name of a tensor or of a symbolic number.
struct Reference {
  std::string name;
};

struct ComplexNumber {
  double real = 0;
  double imaginary = 0;
};

struct Argument {
  using List = std::vector<Argument>;
  // Devices, layouts and whatever else cannot affect a value are kept as the text of their kind.
  std::variant<std::monostate, Reference, bool, std::int64_t, double, std::string, ir::Dtype, List,
               std::shared_ptr<const ExportedGraph>, ComplexNumber>
      value;
};

struct NamedArgument {
  std::string name;
  Argument argument;
};

struct ExportedNode {
  std::string target;
  std::vector<NamedArgument> inputs;
  std::vector<std::string> results;  // Flattened; an empty name stands for None.
  ir::Origin origin;
};

struct ExportedGraph {
  std::vector<Argument> inputs;
  std::vector<ExportedNode> nodes;
  std::vector<Argument> outputs;
  boost::unordered_flat_map<std::string, TensorMeta> tensors;
  boost::unordered_flat_map<std::string, Extent> symbols;  // The integers that nodes produce.
};

// A parameter, buffer or constant.
struct StoredTensor {
  std::string entry;  // In the archive; tied tensors share one.
  TensorMeta meta;
  bool pickled = false;
};

struct InputSpec {
  std::string name;    // Of the placeholder.
  std::string stored;  // The key in Export::stored, such as head.weight; empty for user inputs.
};

struct OutputSpec {
  enum class Kind : std::uint8_t { User, StoredMutation, InputMutation };
  Kind kind = Kind::User;
  std::string stored;
};

struct SymbolRange {
  std::optional<std::int64_t> min;
  std::optional<std::int64_t> max;
};

struct Export {
  ExportedGraph graph;
  std::vector<InputSpec> inputs;    // Tensors only: other arguments are baked into the graph.
  std::vector<OutputSpec> outputs;  // One for each output of the graph.
  std::map<std::string, StoredTensor> stored;
  std::map<std::string, SymbolRange> ranges;  // By expression.
  std::vector<std::string> guards;            // Python conditions on the inputs' shapes.
};

}  // namespace paddock::pt2
