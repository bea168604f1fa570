// An ExecuTorch program, as far as Paddock writes or runs one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ir/type.h"
#include "core/memory/schedule/planner.h"
#include "core/support/bytes.h"

namespace paddock::pte {

using ValueId = std::int32_t;  // Indexes Method::values.

//                  no data                         data
//   address        planned                         mutable state and its first value
//   no address     the caller lends the memory     constant
struct Tensor {
  ir::Dtype dtype = ir::Dtype::Float32;
  ir::Shape shape;     // The logical shape.
  ir::Ints dim_order;  // Axes from outermost to innermost. Empty means contiguous.
  std::optional<memory::Address> address;
  std::optional<Bytes> data;  // In memory order.

  ir::Type memory_type() const {
    return {dtype, dim_order.empty() ? shape : ir::permuted(shape, dim_order)};
  }
};

struct TensorList {
  std::vector<ValueId> items;
  bool is_optional = false;  // A Tensor?[], in which -1 stands for None.
};

// The first alternative is None.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, Tensor,
                           ir::Ints, std::vector<double>, TensorList>;

// The arguments are those of the operator's schema, outputs included, and then what it returns.
struct KernelCall {
  std::string name;      // Such as aten::add.
  std::string overload;  // Such as out.
  std::vector<ValueId> arguments;
};

struct CompileSpec {
  std::string key;
  std::string value;

  bool operator==(const CompileSpec&) const = default;
};

struct Delegate {
  std::string backend;  // Such as TOSABackend.
  ByteView data;        // Lent, since it can be most of a program. Lies at a multiple of 16.
  std::vector<CompileSpec> compile_specs;

  bool operator==(const Delegate& other) const {
    return backend == other.backend && text_of(data) == text_of(other.data) &&
           compile_specs == other.compile_specs;
  }
};

struct DelegateCall {
  Delegate delegate;
  std::vector<ValueId> arguments;  // Inputs, then outputs.
};

// From then on the destination stands for the source's bytes; nothing is copied.
struct MoveValue {
  ValueId source = 0;
  ValueId destination = 0;
};

struct JumpUnless {
  ValueId condition = 0;         // A bool, or a tensor of them that must all be true.
  std::int32_t destination = 0;  // Indexes Method::instructions.
};

using Instruction = std::variant<KernelCall, DelegateCall, MoveValue, JumpUnless>;

// Its container metadata says that it takes its inputs by position, and returns one value or a
// tuple.
struct Method {
  std::string name = "forward";
  std::vector<Value> values;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Instruction> instructions;
  std::vector<std::uint64_t> memory_sizes;  // Indexed by mem_id; the first is unused.

  ValueId add(Value value) {
    values.push_back(std::move(value));
    return static_cast<ValueId>(values.size() - 1);
  }
};

// Method::memory_sizes for a plan. It ends at the last region that is used.
std::vector<std::uint64_t> memory_sizes(const memory::MemoryMap& map);

// The bytes of a .pte file.
Bytes write_program(const std::vector<Method>& methods);

// A method, whose delegates are views of the file. Takes any bytes; throws BadInput for a
// damaged file, and Unsupported for one whose tensors lie elsewhere.
Method read_method(ByteView file, std::size_t index = 0);

}  // namespace paddock::pte
