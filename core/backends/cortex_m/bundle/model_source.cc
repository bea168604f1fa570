#include "core/backends/cortex_m/bundle/model_source.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <iterator>

#include <fmt/format.h>

#include "core/runtime/payload.h"

namespace paddock::bundle {
namespace {

using runtime::Arena;
using runtime::Payload;

constexpr std::size_t kWordBytes = 4;
constexpr std::size_t kWordsPerLine = 8;
constexpr std::size_t kTensorWords = 8;  // Of paddock_tensor_t.
constexpr std::size_t kModelWords = 11;  // Of paddock_model_t.
constexpr std::size_t kMethodWords = 2;  // Of paddock_method_t.

std::size_t words_for(std::size_t bytes) { return (bytes + kWordBytes - 1) / kWordBytes; }

// Names come from the user, so they are escaped and cannot become code.
std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    const bool is_plain = std::isalnum(letter) != 0 || letter == '_' || letter == '.';
    literal += is_plain ? std::string(1, letter) : fmt::format("\\{:03o}", letter);
  }
  return literal + '"';
}

std::string array_literal(const ir::Ints& values) {
  return values.empty() ? "0" : fmt::format("(const uint32_t[]){{{}}}", fmt::join(values, ", "));
}

std::string tensor_literal(const TensorSpec& spec) {
  const ir::Type& type = spec.type;
  std::string dtype(ir::name_of(type.dtype));
  std::ranges::transform(dtype, dtype.begin(), [](unsigned char c) { return std::toupper(c); });
  const ir::Quantization* quantization = spec.quantization();
  return fmt::format(
      "{{.name = {}, .dtype = PADDOCK_{}, .size_bytes = {}, .rank = {},\n"
      "     .shape = {}, .dim_order = {},\n"
      "     .scale = {:.8e}f, .zero_point = {}}}",
      string_literal(spec.name), dtype, type.size_bytes(), type.rank(), array_literal(type.shape),
      array_literal(spec.dim_order), quantization != nullptr ? quantization->scales.at(0) : 0.0,
      quantization != nullptr ? quantization->zero_points.at(0) : 0);
}

// C has no empty arrays, so a list of nothing is a macro for null. Its name must be no field's.
std::string list(std::string_view element, std::string_view name,
                 const std::vector<std::string>& items) {
  if (items.empty()) return fmt::format("#define {} 0\n\n", name);
  return fmt::format("static {} {}[] = {{\n    {},\n}};\n\n", element, name,
                     fmt::join(items, ",\n    "));
}

std::string tensors(std::string_view name, const std::vector<TensorSpec>& specs) {
  std::vector<std::string> literals(specs.size());
  std::ranges::transform(specs, literals.begin(), tensor_literal);
  return list("const paddock_tensor_t", name, literals);
}

std::string arena_name(const Arena& arena) { return fmt::format("arena_{}", arena.mem_id); }

std::string arenas(const Program& program) {
  std::string text;
  for (const Arena& arena : Payload(program.payload.data()).arenas()) {
    if (arena.mem_id == Arena::kUnplanned) continue;
    std::string region =
        std::ranges::find(program.memory.regions, arena.mem_id, &memory::RegionUse::mem_id)->name;
    std::ranges::replace(region, '-', '_');
    text += fmt::format(
        "__attribute__((aligned({}), section(\".bss.{}_memory\")))\nstatic uint8_t {}[{}];\n\n",
        arena.alignment, region, arena_name(arena), arena.size);
  }
  return text;
}

std::string arena_starts(std::string_view name, Payload payload) {
  std::vector<std::string> starts;
  for (const Arena& arena : payload.arenas())
    starts.push_back(arena.mem_id == Arena::kUnplanned ? "0 /* To be lent. */" : arena_name(arena));
  return list("void*", name, starts);
}

// Words make a third less text than bytes, and compile four times as fast.
std::string payload_words(ByteView payload) {
  std::vector<std::uint32_t> words(words_for(payload.size()));
  std::memcpy(words.data(), payload.data(), payload.size());
  std::string text = fmt::format(
      "__attribute__((aligned({}), section(\".rodata.paddock_model\")))\n"
      "static const uint32_t payload[] = {{",
      runtime::kAlignment);
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (index % kWordsPerLine == 0) text += "\n    ";
    fmt::format_to(std::back_inserter(text), "{:#010x},", words[index]);
  }
  return text + "\n};\n\n";
}

// Of the C names that belong to a method.
std::string stem_of(std::uint32_t method) {
  return method == 0 ? "model" : fmt::format("method_{}", method);
}

std::string model_name(std::uint32_t method) {
  return method == 0 ? "paddock_model" : stem_of(method);
}

// Each method lists them all, so they are declared first.
std::string method_list(const std::vector<Entry>& entries) {
  std::string declarations;
  std::vector<std::string> items;
  for (std::uint32_t method = 0; method < entries.size() && !entries[0].name.empty(); ++method) {
    if (method > 0)
      declarations += fmt::format("static const paddock_model_t {};\n", model_name(method));
    items.push_back(
        fmt::format("{{{}, &{}}}", string_literal(entries[method].name), model_name(method)));
  }
  if (!items.empty()) items.emplace_back("{0, 0}");
  return declarations + list("const paddock_method_t", "model_methods", items);
}

std::string model_definition(const Program& program, const Signature& signature,
                             std::uint32_t method) {
  const std::string stem = stem_of(method);
  const std::size_t offset = method * runtime::kHeaderStride;
  return tensors(stem + "_inputs", signature.inputs) +
         tensors(stem + "_outputs", signature.outputs) +
         arena_starts(stem + "_arenas", Payload(program.payload.data()).method(method)) +
         fmt::format(
             "{0}const paddock_model_t {1} = {{\n"
             "    .api_version = PADDOCK_API_VERSION,\n"
             "    .input_count = {3},\n"
             "    .output_count = {4},\n"
             "    .inputs = {2}_inputs,\n"
             "    .outputs = {2}_outputs,\n"
             "    .payload = payload{5},\n"
             "    .payload_size = {6},\n"
             "    .arenas = {2}_arenas,\n"
             "    .kernels = model_kernels,\n"
             "    .kernel_count = {7},\n"
             "    .methods = model_methods,\n"
             "}};\n",
             method == 0 ? "" : "static ", model_name(method), stem, signature.inputs.size(),
             signature.outputs.size(), method == 0 ? "" : fmt::format(" + {}", offset / kWordBytes),
             program.payload.size() - offset, runtime::kKernelCount);
}

}  // namespace

std::string model_source(const Program& program, const std::vector<Entry>& entries) {
  std::vector<std::string> models;
  for (const Entry& entry : entries)
    models.push_back(model_definition(program, *entry.signature, models.size()));
  return fmt::format("/* Written by Paddock. */\n#include \"model_kernels.h\"\n\n{}{}{}{}",
                     arenas(program), payload_words(program.payload), method_list(entries),
                     fmt::join(models, "\n"));
}

std::string kernel_table_source(const KernelNames& kernels) {
  std::string declarations;
  std::vector<std::string> entries;
  for (const std::string_view name : runtime::kKernelNames) {
    const std::string function = fmt::format("paddock_{}_kernel", name);
    declarations += fmt::format("void {}(void);\n", function);
    entries.push_back(kernels.contains(name) ? function
                                             : fmt::format("UNUSED_KERNEL({})", function));
  }
  return fmt::format(
      "/* Written by Paddock. Only the kernels in this table are linked. */\n"
      "#include \"paddock.h\"\n\n"
      "#ifdef PADDOCK_ALL_KERNELS\n#define UNUSED_KERNEL(function) function\n"
      "#else\n#define UNUSED_KERNEL(function) 0\n#endif\n\n"
      "#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{}#ifdef __cplusplus\n}}\n#endif\n\n{}",
      declarations, list("const paddock_kernel_t", "model_kernels", entries));
}

std::uint64_t model_flash_bytes(const Program& program, const std::vector<Entry>& entries) {
  std::uint64_t words = words_for(program.payload.size()) + runtime::kKernelCount;
  if (!entries[0].name.empty()) words += (entries.size() + 1) * kMethodWords;
  for (std::uint32_t method = 0; const auto& [name, signature] : entries) {
    words += kModelWords + Payload(program.payload.data()).method(method++).arenas().size() +
             (name.empty() ? 0 : words_for(name.size() + 1));
    for (const auto* specs : {&signature->inputs, &signature->outputs}) {
      for (const TensorSpec& spec : *specs) {
        words += kTensorWords + words_for(spec.name.size() + 1) + 2 * spec.type.rank();
      }
    }
  }
  return words * kWordBytes;
}

}  // namespace paddock::bundle
