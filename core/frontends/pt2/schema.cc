#include "core/frontends/pt2/schema.h"

#include <limits>

#include <nlohmann/json.hpp>

#include "core/frontends/pt2/complex.h"
#include "core/frontends/pt2/provenance.h"
#include "core/support/error.h"

namespace paddock::pt2 {
namespace {

using Json = nlohmann::json;
using ir::Dtype;

constexpr std::int64_t kSchemaMajor = 8;
constexpr int kMaxJsonDepth = 128;  // A subgraph lies seven levels inside its node's graph.
constexpr std::size_t kMaxNodes = 200'000;

// The schema's unions are objects with one member.
std::pair<const std::string&, const Json&> alternative(const Json& json) {
  if (!json.is_object() || json.size() != 1) throw bad_input("the graph holds a malformed union");
  return {json.begin().key(), json.begin().value()};
}

std::optional<Dtype> dtype_of(std::int64_t code) {
  switch (code) {
    case 1: return Dtype::Uint8;
    case 2: return Dtype::Int8;
    case 3: return Dtype::Int16;
    case 4: return Dtype::Int32;
    case 5: return Dtype::Int64;
    case 6: return Dtype::Float16;
    case 7: return Dtype::Float32;
    case 8: return Dtype::Float64;
    case 12: return Dtype::Bool;
    case 13: return Dtype::Bfloat16;
    default: return std::nullopt;
  }
}

std::int64_t json_integer(const Json& json) {
  if (!json.is_number_integer())
    throw bad_input("the graph has {} where an integer belongs", json.type_name());
  return json.get<std::int64_t>();
}

double json_real(const Json& json) {
  if (json == "Infinity") return std::numeric_limits<double>::infinity();
  if (json == "-Infinity") return -std::numeric_limits<double>::infinity();
  if (json == "NaN") return std::numeric_limits<double>::quiet_NaN();
  return json.get<double>();
}

std::optional<std::int64_t> optional_integer(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json_integer(json));
}

Extent parse_extent(const Json& json) {
  const auto [kind, value] = alternative(json);
  if (kind == "as_int") return {json_integer(value)};
  const Json hint = value.value("hint", Json());
  return {hint.contains("as_int") ? optional_integer(hint["as_int"]) : std::nullopt,
          value.at("expr_str")};
}

TensorMeta parse_meta(const Json& json) {
  // The three complex dtypes follow the three floats that they are made of.
  const std::int64_t code = json_integer(json.at("dtype"));
  const bool is_complex = code >= 9 && code <= 11;
  TensorMeta meta{.dtype = dtype_of(is_complex ? code - 3 : code),
                  .offset = parse_extent(json.at("storage_offset"))};
  for (const Json& size : json.at("sizes")) meta.sizes.push_back(parse_extent(size));
  for (const Json& stride : json.at("strides")) meta.strides.push_back(parse_extent(stride));
  if (is_complex) see_as_pairs(meta);
  return meta;
}

// Converts each node as soon as its JSON ends, since a graph's JSON is many times its own size.
class DocumentParser : public nlohmann::detail::json_sax_dom_parser<Json> {
 public:
  DocumentParser(Json& root, std::size_t max_values)
      : json_sax_dom_parser(root), root_(root), max_values_(max_values) {}

  bool start_object(std::size_t size) { return enter() && json_sax_dom_parser::start_object(size); }
  bool start_array(std::size_t size) { return enter() && json_sax_dom_parser::start_array(size); }
  bool end_array() { return leave() && json_sax_dom_parser::end_array(); }
  bool end_object();
  bool key(std::string& name) {
    path_.back() = name;
    return count() && json_sax_dom_parser::key(name);
  }
  bool null() { return count() && json_sax_dom_parser::null(); }
  bool boolean(bool value) { return count() && json_sax_dom_parser::boolean(value); }
  bool string(std::string& value) { return count() && json_sax_dom_parser::string(value); }
  bool number_integer(std::int64_t value) {
    return count() && json_sax_dom_parser::number_integer(value);
  }
  bool number_unsigned(std::uint64_t value) {
    return count() && json_sax_dom_parser::number_unsigned(value);
  }
  bool number_float(double value, const std::string& text) {
    return count() && json_sax_dom_parser::number_float(value, text);
  }

  ExportedGraph take_graph() { return std::move(graph_); }

 private:
  bool count() {
    if (++values_ > max_values_)
      throw bad_input("the graph's JSON holds over {} values", max_values_);
    return true;
  }
  bool enter() {
    if (path_.size() == kMaxJsonDepth)
      throw bad_input("the graph's JSON is nested over {} deep", kMaxJsonDepth);
    if (path_.size() == kItemDepth) values_outside_item_ = values_;
    path_.emplace_back();
    return count();
  }
  bool leave() {
    path_.pop_back();
    return true;
  }

  static constexpr std::size_t kItemDepth = 4;  // graph_module, graph, nodes, then one of them.

  Json& root_;
  std::size_t max_values_;
  std::vector<std::string> path_;  // The current key at each level; empty in arrays.
  std::size_t values_ = 0;
  std::size_t values_outside_item_ = 0;
  ExportedGraph graph_;
};

ExportedGraph parse_graph(const Json& json, ExportedGraph graph = {});

Argument parse_value(const std::string& kind, const Json& value) {
  if (kind == "as_none") return {};
  if (kind == "as_tensor") return {Reference{value.at("name")}};
  if (kind == "as_name") return {Reference{value}};
  if (kind == "as_bool") return {value.get<bool>()};
  if (kind == "as_int") return {json_integer(value)};
  if (kind == "as_float") return {json_real(value)};
  if (kind == "as_complex")
    return {ComplexNumber{json_real(value.at("real")), json_real(value.at("imag"))}};
  if (kind == "as_string") return {value.get<std::string>()};
  if (kind == "as_graph")
    return {std::make_shared<const ExportedGraph>(parse_graph(value.at("graph")))};
  if (kind == "as_scalar_type") {
    if (const std::optional<Dtype> dtype = dtype_of(json_integer(value))) return {*dtype};
  }
  if (value.is_array() && kind.ends_with('s')) {
    Argument::List items;
    for (const Json& item : value)
      items.push_back(parse_value(kind.substr(0, kind.size() - 1), item));
    return {std::move(items)};
  }
  if (kind.starts_with("as_sym_") || kind == "as_optional_tensor") {
    const auto [inner_kind, inner] = alternative(value);
    return parse_value(inner_kind, inner);
  }
  return {kind};
}

Argument parse_argument(const Json& json) {
  const auto [kind, value] = alternative(json);
  return parse_value(kind, value);
}

void collect_names(const Argument& argument, std::vector<std::string>& names) {
  if (const auto* items = std::get_if<Argument::List>(&argument.value)) {
    for (const Argument& item : *items) collect_names(item, names);
    return;
  }
  const auto* reference = std::get_if<Reference>(&argument.value);
  names.push_back(reference != nullptr ? reference->name : "");
}

void add_node(ExportedGraph& graph, const Json& json) {
  if (graph.nodes.size() == kMaxNodes) throw unsupported("the graph has over {} nodes", kMaxNodes);
  ExportedNode node{.target = json.at("target")};
  for (const Json& input : json.at("inputs"))
    node.inputs.push_back({input.at("name"), parse_argument(input.at("arg"))});
  for (const Json& output : json.at("outputs")) collect_names(parse_argument(output), node.results);
  const Json& metadata = json.at("metadata");
  node.origin =
      origin_from(metadata.value("nn_module_stack", ""), metadata.value("stack_trace", ""));
  if (const auto name = json.find("name"); name != json.end() && name->is_string()) {
    node.origin.node = *name;
  } else if (!node.results.empty()) {
    node.origin.node = node.results.front();
  }
  graph.nodes.push_back(std::move(node));
}

// Adds to what the document's parser has already taken out of the JSON.
ExportedGraph parse_graph(const Json& json, ExportedGraph graph) {
  for (const Json& input : json.at("inputs")) graph.inputs.push_back(parse_argument(input));
  for (const Json& node : json.at("nodes")) add_node(graph, node);
  for (const Json& output : json.at("outputs")) graph.outputs.push_back(parse_argument(output));
  for (const auto& item : json.at("tensor_values").items())
    graph.tensors[item.key()] = parse_meta(item.value());
  for (const auto& item : json.at("sym_int_values").items())
    graph.symbols[item.key()] = parse_extent(item.value());
  return graph;
}

bool DocumentParser::end_object() {
  leave();
  json_sax_dom_parser::end_object();
  if (path_.size() != kItemDepth || path_[0] != "graph_module" || path_[1] != "graph") return true;
  Json& items = root_.at(path_[0]).at(path_[1]).at(path_[2]);
  if (path_[2] == "nodes" && items.is_array()) {
    add_node(graph_, items.back());
  } else if (path_[2] == "tensor_values" && items.is_object() &&
             graph_.tensors.size() < 4 * kMaxNodes) {
    graph_.tensors[path_[3]] = parse_meta(items.at(path_[3]));
  } else {
    return true;
  }
  items.clear();
  values_ = values_outside_item_;
  return true;
}

void parse_signature(const Json& json, Export& program) {
  for (const Json& input : json.at("input_specs")) {
    const auto [kind, spec] = alternative(input);
    if (kind == "constant_input") continue;
    if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      program.inputs.push_back({spec.at("arg").at("name"), spec.at(kind + "_name")});
    } else if (kind == "user_input" && spec.at("arg").contains("as_tensor")) {
      program.inputs.push_back({spec["arg"]["as_tensor"].at("name")});
    } else if (kind == "token") {
      throw unsupported("the model calls an operator with a side effect, as torch.inverse does")
          .remedy("Replace it. To see which it is, export without run_decompositions().");
    } else if (kind != "user_input" || !spec["arg"].contains("as_none")) {
      throw unsupported("the model takes an input that is no tensor ({})", kind)
          .remedy("Pass it as a tensor, or export with it fixed.");
    }
  }
  for (const Json& output : json.at("output_specs")) {
    const auto [kind, spec] = alternative(output);
    if (kind == "user_output") {
      program.outputs.emplace_back();
    } else if (kind == "user_input_mutation") {
      program.outputs.push_back({OutputSpec::Kind::InputMutation});
    } else if (kind == "buffer_mutation" || kind == "parameter_mutation") {
      program.outputs.push_back(
          {OutputSpec::Kind::StoredMutation, spec.at(kind.substr(0, kind.find('_')) + "_name")});
    } else {
      throw unsupported("the model has an output of kind {}", kind)
          .remedy("Export it for inference.");
    }
  }
}

template <typename Convert>
auto parse_document(const Document& document, Convert convert) {
  try {
    Json root;
    DocumentParser parser(root, document.max_values);
    Json::sax_parse(text_of(document.text), &parser);
    return convert(std::as_const(root), parser);
  } catch (const Json::exception& error) {
    throw bad_input("the export is damaged: {:.200}", error.what())
        .remedy("Save the model again with torch.export.save.");
  }
}

}  // namespace

Export parse_program(const Document& document) {
  return parse_document(document, [](const Json& root, DocumentParser& parser) {
    if (const std::int64_t major = json_integer(root.at("schema_version").at("major"));
        major != kSchemaMajor) {
      throw unsupported("the export has schema version {}, and Paddock reads version {}", major,
                        kSchemaMajor)
          .remedy("Export with a release of PyTorch that docs/reference/models.md lists.");
    }
    Export program{.graph = parse_graph(root.at("graph_module").at("graph"), parser.take_graph())};
    parse_signature(root["graph_module"].at("signature"), program);
    if (program.outputs.size() != program.graph.outputs.size())
      throw bad_input("the signature does not match the graph's outputs");
    for (const auto& item : root.at("range_constraints").items()) {
      program.ranges[item.key()] = {optional_integer(item.value().at("min_val")),
                                    optional_integer(item.value().at("max_val"))};
    }
    program.guards = root.value("guards_code", std::vector<std::string>{});
    return program;
  });
}

std::map<std::string, StoredTensor> parse_tensor_index(const Document& document,
                                                       const std::string& folder) {
  return parse_document(document, [&](const Json& root, DocumentParser&) {
    std::map<std::string, StoredTensor> stored;
    for (const auto& item : root.at("config").items()) {
      const Json& entry = item.value();
      const bool pickled = entry.at("use_pickle");
      stored[item.key()] = {folder + entry.at("path_name").get<std::string>(),
                            pickled ? TensorMeta{} : parse_meta(entry.at("tensor_meta")), pickled};
    }
    return stored;
  });
}

}  // namespace paddock::pt2
