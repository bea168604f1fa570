#include "core/frontends/pt2/frontend.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/data/method_arrays.h"
#include "core/frontends/assumptions.h"
#include "core/frontends/methods.h"
#include "core/frontends/pt2/archive.h"
#include "core/frontends/pt2/interpreter.h"
#include "core/support/error.h"

namespace paddock::pt2 {
namespace {

using ir::Dtype;
using ir::Ints;
using ir::Value;

// An input or output keeps channels-last order. Any other strides are an accident of the example.
Ints dim_order_of(const std::optional<aten::StorageView>& view, const ir::Shape& shape) {
  Ints contiguous = ir::identity_permutation(std::ssize(shape));
  if (!view || view->sizes != shape || (shape.size() != 4 && shape.size() != 5)) return contiguous;
  Ints channels_last = contiguous;
  std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());
  const auto is_dense_in = [&](const Ints& order) {
    const ir::Shape sizes = ir::permuted(shape, order);
    return laid_out_alike({sizes, ir::permuted(view->strides, order)},
                          {sizes, ir::contiguous_strides(sizes)});
  };
  return !is_dense_in(contiguous) && is_dense_in(channels_last) ? channels_last : contiguous;
}

// One pass over the export, given which stored tensors are state.
class Importer {
 public:
  Importer(Archive& archive, const Export& program, const Sizes& sizes, std::int64_t most_unrolled,
           const std::set<std::string>& mutated)
      : archive_(archive),
        program_(program),
        mutated_(mutated),
        context_{sizes, most_unrolled},
        interpreter_(context_, program_.graph) {
    for (const InputSpec& input : program_.inputs) {
      const ir::OriginScope scope(context_.graph, ir::Origin{.node = input.name});
      if (input.stored.empty()) {
        add_input(input.name);
      } else if (interpreter_.is_used(input.name) || mutated.contains(input.stored)) {
        interpreter_.bind(input.name, stored_tensor(input.stored));
      }
    }
    try {
      interpreter_.run();
    } catch (const std::out_of_range&) {
      if (context_.refusals.empty()) throw;
    }
    context_.refusals.throw_one_or_all("docs/operators.md");
    add_outputs();
  }

  // An export that is not decomposed shows a mutation only by a node that writes.
  std::set<std::string> written() const {
    std::set<std::string> keys = mutated_;
    for (const auto& [key, tensor] : stored_) {
      if (context_.memory.was_written(tensor)) keys.insert(key);
    }
    return keys;
  }

  ImportedModel finish() {
    for (std::size_t i = 0; i < states_.size(); ++i)
      context_.graph.update_state(i, context_.memory.read(states_[i]));
    InputConstraints constraints = constraints_from(context_.graph, context_.assumptions);
    return {std::move(context_.graph), std::move(signature_), std::move(constraints),
            aten::notes_on_padding(context_.padded_outputs)};
  }

 private:
  void add_input(const std::string& name) {
    const TensorMeta& meta = meta_of(program_.graph, name);
    const ir::Type type{declared_dtype(meta), context_.sizes.input_shape(signature_.inputs.size())};
    const Ints order = dim_order_of(context_.sizes.view_of(meta), type.shape);
    Value value = context_.graph.add_input(name, {type.dtype, ir::permuted(type.shape, order)});
    if (aten::only_for_io(type.dtype)) value = aten::widen(value);
    interpreter_.bind(
        name, context_.memory.add_storage(aten::permute(value, ir::inverse_permutation(order))));
    signature_.inputs.push_back({name, type, order});
  }

  TensorId stored_tensor(const std::string& key) {
    ir::Tensor data = archive_.load(program_, key);
    const bool is_state = mutated_.contains(key);
    const StoredTensor& stored = program_.stored.at(key);
    const auto [first, is_new] = first_key_of_entry_.emplace(stored.entry, key);
    if (!is_new && (is_state || mutated_.contains(first->second)))
      return tied_to_state(key, first->second);

    if (is_state || aten::only_for_io(data.dtype()))
      data = data.converted(aten::working_dtype(data.dtype()));
    ir::Graph& graph = context_.graph;
    const TensorId tensor =
        context_.memory.add_storage(is_state ? graph.add_state(key, data) : graph.constant(data));
    if (is_state) states_.push_back(tensor);
    return stored_[key] = tensor;
  }

  TensorId tied_to_state(const std::string& key, const std::string& other) {
    const std::optional<aten::StorageView> a = context_.sizes.view_of(program_.stored.at(key).meta);
    const std::optional<aten::StorageView> b =
        context_.sizes.view_of(program_.stored.at(other).meta);
    if (!a || !b || a->sizes != b->sizes || !laid_out_alike(*a, *b)) {
      throw unsupported("{} and {} are different views of a storage that the model writes to",
                        other, key)
          .remedy("Give each buffer its own storage with .clone().");
    }
    return stored_[key] = stored_.at(other);
  }

  void add_outputs() {
    // All are read before any is written back: a result may be the old value of a buffer.
    std::vector<aten::Object> results;
    for (std::size_t given = 0; const Argument& output : program_.graph.outputs) {
      const bool is_users = program_.outputs[results.size()].kind == OutputSpec::Kind::User;
      results.push_back(interpreter_.resolve_output(output, fmt::format("output_{}", given)));
      given += is_users && !results.back().is_none() ? 1 : 0;
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      const OutputSpec& spec = program_.outputs[i];
      if (spec.kind == OutputSpec::Kind::User && !results[i].is_none())
        add_output(program_.graph.outputs[i], results[i]);
      if (spec.kind != OutputSpec::Kind::StoredMutation) continue;
      ensure(results[i].as<Value>() != nullptr && stored_.contains(spec.stored),
             "the update of {} is malformed", spec.stored);
      const TensorId state = stored_.at(spec.stored);
      const Value old = context_.memory.read(state);
      context_.memory.write(
          state,
          aten::expand(aten::cast(aten::widen(*results[i].as<Value>()), old.dtype()), old.shape()));
    }
  }

  void add_output(const Argument& argument, const aten::Object& result) {
    const auto* reference = std::get_if<Reference>(&argument.value);
    const auto meta = program_.graph.tensors.find(reference != nullptr ? reference->name : "");
    const bool is_tensor = meta != program_.graph.tensors.end();
    Value value = as_tensor(result);
    const ir::OriginScope scope(context_.graph, value);
    // A Python integer is an int64.
    const Dtype number_dtype = value.dtype() == Dtype::Int32 ? Dtype::Int64 : value.dtype();
    const ir::Type type{is_tensor ? declared_dtype(meta->second) : number_dtype, value.shape()};
    const Ints order =
        dim_order_of(is_tensor ? context_.sizes.view_of(meta->second) : std::nullopt, type.shape);
    const std::string name = fmt::format("output_{}", signature_.outputs.size());
    context_.graph.add_output(
        name, aten::cast(aten::permute(aten::retype(value, {}), order), type.dtype));
    signature_.outputs.push_back({name, type, order});
  }

  Value as_tensor(const aten::Object& result) {
    if (result.as<Value>() != nullptr) return *result.as<Value>();
    const std::optional<double> number = result.number();
    if (!number)
      throw unsupported("the model returns something that is neither a tensor nor a number");
    if (result.as<bool>() != nullptr) return aten::scalar(context_.graph, Dtype::Bool, *number);
    return aten::scalar(context_.graph,
                        result.as<double>() != nullptr ? Dtype::Float32 : Dtype::Int32, *number);
  }

  Archive& archive_;
  const Export& program_;
  const std::set<std::string>& mutated_;
  ImportContext context_;
  Interpreter interpreter_;
  Signature signature_;
  std::map<std::string, TensorId> stored_;
  std::map<std::string, std::string> first_key_of_entry_;
  std::vector<TensorId> states_;
};

// A tensor counts as constant until a pass has seen it written. Adds those to `mutated`.
ImportedModel import_program(Archive& archive, const Export& program, const ImportOptions& options,
                             std::set<std::string>& mutated) {
  const Sizes sizes(program, options);
  for (const OutputSpec& output : program.outputs) {
    if (output.kind == OutputSpec::Kind::StoredMutation) mutated.insert(output.stored);
  }
  for (;;) {
    Importer importer(archive, program, sizes, options.most_unrolled, mutated);
    std::set<std::string> written = importer.written();
    if (written == mutated) return importer.finish();
    mutated = std::move(written);
  }
}

// One method may write a tensor under one of its names, and another read it under a second.
void add_tied_keys(const Export& program, std::set<std::string>& keys) {
  std::set<std::string> entries;
  for (const auto& [key, tensor] : program.stored) {
    if (keys.contains(key)) entries.insert(tensor.entry);
  }
  for (const auto& [key, tensor] : program.stored) {
    if (entries.contains(tensor.entry)) keys.insert(key);
  }
}

// One error for what several methods lack.
Error joined_refusals(const std::vector<Error>& refusals) {
  if (refusals.size() == 1) return refusals[0];
  std::string causes;
  std::vector<std::string> remedies;
  for (const Error& refusal : refusals) {
    causes += fmt::format("\nAt {}: {}", refusal.place(), refusal.cause());
    if (!refusal.advice().empty() && std::ranges::count(remedies, refusal.advice()) == 0)
      remedies.push_back(refusal.advice());
  }
  return unsupported("{} methods cannot be compiled.{}", refusals.size(), causes)
      .remedy(fmt::format("{}", fmt::join(remedies, "\n")));
}

// What any method writes is a state in all, so they are imported again until they agree on that.
// Until then a method may fail on a first value that it takes for a constant.
ImportedModel import_methods(Archive& archive, const ImportOptions& options) {
  std::vector<DeclaredMethod> declared;
  for (const auto& [name, program] : archive.programs())
    declared.push_back({name, program.graph.nodes.size()});
  const std::vector<std::string> names = order_methods(std::move(declared), options);
  for (std::set<std::string> mutated;;) {
    const std::size_t known = mutated.size();
    ImportedModel model;
    std::vector<Error> errors;
    for (std::size_t index = 0; const std::string& name : names) {
      const Export& program = archive.programs().at(name);
      const ImportOptions own = options_for_method(options, names, index++);
      try {
        model.methods.push_back({name, import_program(archive, program, own, mutated)});
      } catch (const Error& error) {
        errors.push_back(within_method(error, name));
      }
      add_tied_keys(program, mutated);
    }
    if (mutated.size() != known) continue;
    if (errors.empty()) return model;
    for (const Error& error : errors) {
      if (error.kind() != ErrorKind::Unsupported) throw Error(error);
    }
    throw joined_refusals(errors);
  }
}

ImportedModel import_archive(Archive& archive, const ImportOptions& options) {
  const auto& [name, program] = *archive.programs().begin();
  if (archive.programs().size() > 1 || name != "forward") return import_methods(archive, options);
  std::set<std::string> mutated;
  ImportedModel model = import_program(archive, program, options, mutated);
  if (model.signature.outputs.empty()) throw bad_input("the model returns no tensor");
  return model;
}

ImportedModel import_model(ByteView file, const ImportOptions& options) {
  try {
    Archive archive(file);
    return import_archive(archive, options);
  } catch (Error& error) {
    throw std::move(error).blame_input();
  } catch (const std::out_of_range&) {
    throw bad_input(
        "the export is damaged: a node lacks an argument, or has one of the wrong rank");
  }
}

bool is_zip(ByteView file) { return text_of(file).starts_with("PK"); }

}  // namespace

const Frontend kFrontend{".pt2", OperatorSet::Aten, is_zip, import_model};

}  // namespace paddock::pt2
