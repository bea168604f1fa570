#include "core/frontends/tflite/frontend.h"

#include <algorithm>
#include <stdexcept>

#include "core/frontends/input_shapes.h"
#include "core/frontends/tflite/integers.h"
#include "core/frontends/tflite/interpreter.h"
#include "core/frontends/tflite/unsigned.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"

namespace paddock::tflite {
namespace {

// Adds or takes off kUint8Offset, as a table that its neighbours can join.
Value with_top_bit_flipped(Value x) {
  return table_of(x,
                  [](std::int64_t code) { return static_cast<std::int8_t>(code ^ kUint8Offset); });
}

Value from_declared(Value value, const Tensor& tensor) {
  return tensor.declared == Dtype::Uint8 ? with_top_bit_flipped(boundary::cast(value, Dtype::Int8))
                                         : cast(value, tensor.dtype());
}

Value as_declared(const Tensor& tensor) {
  if (!tensor.value) throw bad_input("no operator computes the tensor {}", tensor.name);
  return tensor.declared == Dtype::Uint8
             ? boundary::cast(with_top_bit_flipped(tensor.value), Dtype::Uint8)
             : cast(tensor.value, tensor.declared);
}

TensorSpec spec_of(std::string name, const Tensor& tensor, const Shape& shape) {
  check_unsigned_port(tensor);
  TensorSpec spec{
      std::move(name), {tensor.declared, shape}, ir::identity_permutation(std::ssize(shape))};
  if (tensor.scales.size() == 1 && size_of(tensor.declared) <= size_of(Dtype::Int32)) {
    const std::int64_t offset = tensor.declared == Dtype::Uint8 ? kUint8Offset : 0;
    spec.own_quantization = {{tensor.scale()},
                             {tensor.zero_point() + offset},
                             std::nullopt,
                             lowest(tensor.declared),
                             highest(tensor.declared)};
  }
  return spec;
}

using Aliases = flatbuffers::Vector<flatbuffers::Offset<fb::Alias>>;

// An array of many samples is many calls, so only a stated shape changes the batch.
DeclaredInput declaration_of(std::string name, const Tensor& input) {
  DeclaredInput declared{std::move(name), {input.shape.begin(), input.shape.end()}};
  for (std::size_t axis = 1; axis < input.shape.size(); ++axis) {
    if (input.is_resizable[axis]) declared.sizes[axis].reset();
  }
  return declared;
}

class Importer {
 public:
  Importer(ByteView bytes, const ImportOptions& options)
      : file_(bytes), interpreter_(file_, model_.graph, options.most_unrolled), options_(options) {}

  // These must outlive the import.
  void cut_at_npu(const NpuReader& read_npu, std::vector<Cut>& cuts) {
    interpreter_.on_npu_operator([&](const fb::Operator& op) {
      const NpuTensors tensors = read_npu(file_, op);
      Cut& cut = cuts.emplace_back();
      for (const std::int64_t index : tensors.inputs)
        cut.operands.push_back(as_declared(interpreter_.tensor(index)));
      for (const std::int64_t index : tensors.outputs) {
        Tensor& output = interpreter_.tensor(index);
        cut.results.push_back(model_.graph.add_input(output.name, {output.declared, output.shape}));
        output.value = from_declared(cut.results.back(), output);
      }
    });
  }

  ImportedModel run() && {
    const fb::Subgraph& main = file_.subgraph(0);
    const fb::Signature* signature = file_.signature();
    add_inputs(ports(main.inputs(), signature != nullptr ? signature->inputs() : nullptr));
    try {
      interpreter_.run();
    } catch (Error& error) {
      // Sizes that were left open are 1 in the file, which is often too small.
      if (model_.notes.empty() || error.kind() != ErrorKind::BadInput) throw;
      throw std::move(error).remedy(model_.notes.front());
    }
    for (const Port& port :
         ports(main.outputs(), signature != nullptr ? signature->outputs() : nullptr))
      add_output(port.name, *port.tensor);
    if (model_.signature.outputs.empty()) throw bad_input("the model has no outputs");
    for (const ir::Port& input : model_.graph.inputs()) {
      const auto range = interpreter_.ranges().find(input.value.id());
      model_.constraints.ranges.push_back(
          range == interpreter_.ranges().end() ? std::nullopt : std::optional(range->second));
    }
    return std::move(model_);
  }

 private:
  struct Port {
    std::string name;
    Tensor* tensor;
  };

  // A tensor's own name, such as StatefulPartitionedCall:3, says less than its alias.
  std::vector<Port> ports(const flatbuffers::Vector<std::int32_t>* indices,
                          const Aliases* aliases) {
    std::map<std::int64_t, std::string> alias_of;
    if (aliases != nullptr) {
      for (const fb::Alias* alias : *aliases) alias_of[alias->tensor()] = file_.text(alias->name());
    }
    UniqueNames names;
    std::vector<Port> result;
    for (const std::int64_t index : file_.ints(indices)) {
      Tensor& tensor = interpreter_.tensor(index);
      const std::string& alias = alias_of[index];
      result.push_back({names.claim(alias.empty() ? tensor.name : alias), &tensor});
    }
    return result;
  }

  void add_inputs(const std::vector<Port>& inputs) {
    std::vector<DeclaredInput> declared;
    for (const auto& [name, tensor] : inputs) declared.push_back(declaration_of(name, *tensor));
    const std::vector<std::optional<Shape>> stated =
        given_shapes(declared, {.shapes = options_.shapes, .states = options_.states});
    const std::vector<std::optional<Shape>> shown = given_shapes(declared, options_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto& [name, input] = inputs[i];
      const Shape shape =
          stated[i] ? checked(inputs[i], *stated[i]) : shape_for(inputs[i], declared[i], shown[i]);
      if (shape != input->shape) interpreter_.set_resized();
      add_input(name, *input, shape);
    }
  }

  static Shape checked(const Port& input, const Shape& shape) {
    if (input.tensor->admits(shape)) return shape;
    throw bad_input("the input {} has the shape {}, which cannot become {}", input.name,
                    ir::to_string(input.tensor->shape), ir::to_string(shape))
        .remedy(fmt::format("{} changes only the sizes that were None when it was converted.",
                            option_ref("shape")));
  }

  // An array that does not suit the input is refused later, with advice.
  Shape shape_for(const Port& input, const DeclaredInput& declared, std::optional<Shape> of_array) {
    const Shape& own = input.tensor->shape;
    if (std::ranges::all_of(declared.sizes, [](const auto& size) { return size.has_value(); }))
      return own;
    if (of_array && !of_array->empty()) of_array->front() = own.front();
    if (of_array && input.tensor->admits(*of_array)) return *of_array;
    model_.notes.push_back(fmt::format(
        "The file leaves sizes of {} open, so it was taken to be {}. Set them with {}.", input.name,
        ir::to_string(own), option_ref("shape", input.name + "=SIZE,SIZE,...")));
    return own;
  }

  void add_input(const std::string& name, Tensor& input, const Shape& shape) {
    const TensorSpec& spec = model_.signature.inputs.emplace_back(spec_of(name, input, shape));
    const ir::OriginScope origin(model_.graph, ir::Origin{spec.name});
    const Value value = model_.graph.add_input(spec.name, spec.type);
    input.data.reset();
    input.value = from_declared(value, input);
  }

  void add_output(const std::string& name, const Tensor& output) {
    if (!output.value) throw bad_input("no operator computes the output {}", output.name);
    const TensorSpec& spec =
        model_.signature.outputs.emplace_back(spec_of(name, output, output.value.shape()));
    const ir::OriginScope origin(model_.graph, output.value);
    model_.graph.add_output(spec.name, as_declared(output));
  }

  File file_;
  ImportedModel model_;
  Interpreter interpreter_;
  const ImportOptions& options_;
};

CutModel import_file(ByteView file, const ImportOptions& options, const NpuReader& read_npu) {
  try {
    std::vector<Cut> cuts;
    Importer importer(file, options);
    if (read_npu) importer.cut_at_npu(read_npu, cuts);
    ImportedModel model = std::move(importer).run();
    return {std::move(model), std::move(cuts)};
  } catch (Error& error) {
    throw std::move(error).blame_input();
  } catch (const std::out_of_range&) {
    throw bad_input(
        "the .tflite file is damaged: an operator lacks a tensor, or has one of the wrong rank");
  }
}

ImportedModel import_model(ByteView file, const ImportOptions& options) {
  return import_file(file, options, {}).model;
}

}  // namespace

CutModel import_around_npu(ByteView file, const NpuReader& read_npu) {
  return import_file(file, {}, read_npu);
}

const Frontend kFrontend{".tflite", OperatorSet::Aten, is_tflite_file, import_model};

}  // namespace paddock::tflite
