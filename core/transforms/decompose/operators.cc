#include "core/transforms/decompose/operators.h"

#include <array>
#include <map>
#include <ranges>

#include "core/support/error.h"

namespace paddock::aten {
namespace {

struct Entry {
  const Operator* op;
  const Family* family;
};

using Index = std::map<std::string_view, Entry, std::less<>>;

Index index_of(std::span<const Family* const> families) {
  Index index;
  for (const Family* family : families) {
    for (const Operator& op : family->operators) {
      for (const auto word : std::views::split(op.names, ' ')) {
        const std::string_view name(word.begin(), word.end());
        ensure(index.emplace(name, Entry{&op, family}).second, "{} is defined twice", name);
      }
    }
  }
  return index;
}

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// add_ gives add, and __iand__ gives __and__. Empty for other names.
std::string without_in_place_mark(std::string_view name) {
  if (name.ends_with("__")) return remove_prefix(name, "__i") ? "__" + std::string(name) : "";
  return name.ends_with('_') ? std::string(name.substr(0, name.size() - 1)) : "";
}

}  // namespace

std::span<const Family* const> all_families() {
  static constexpr std::array kFamilies{
      &kConvolutions,      &kLinearAlgebra, &kRecurrent,      &kPooling,          &kResizing,
      &kNormalization,     &kActivations,   &kArithmetic,     &kMathFunctions,    &kLogic,
      &kReductions,        &kViews,         &kRearrangement,  &kIndexing,         &kScattering,
      &kSelection,         &kSampling,      &kCreation,       &kConversions,      &kQuantization,
      &kBlockQuantization, &kScalars,       &kComplexNumbers, &kFourierTransforms};
  return kFamilies;
}

std::optional<Resolution> find_operator(std::string_view target) {
  static const Index kIndex = index_of(all_families());
  std::string_view name = target;
  std::string_view overload;
  if (remove_prefix(name, "torch.ops.")) {
    overload = name.substr(name.rfind('.') + 1);
    name = name.substr(0, name.rfind('.'));
    remove_prefix(name, "aten.");
  }
  const auto resolve = [&](std::string_view base, bool in_place,
                           bool copies) -> std::optional<Resolution> {
    const auto found = kIndex.find(base);
    if (found == kIndex.end()) return std::nullopt;
    const auto [op, family] = found->second;
    // An in-place view, such as squeeze_, changes no element.
    return Resolution{op->decompose, copies ? Aliasing::Never : op->aliasing, family->computes,
                      in_place && op->aliasing == Aliasing::Never, overload};
  };
  if (const auto exact = resolve(name, false, false)) return exact;
  if (name.ends_with("_copy")) return resolve(name.substr(0, name.size() - 5), false, true);
  return resolve(without_in_place_mark(name), true, false);
}

std::string listed_names(std::span<const std::string_view> names) {
  constexpr std::size_t kLineWidth = 100;
  std::string text;
  std::size_t column = kLineWidth;
  for (const std::string_view name : names) {
    const std::string word = fmt::format("`{}`", name);
    const bool fits = column + 1 + word.size() <= kLineWidth;
    column = (fits ? column + 1 : 0) + word.size();
    text += (fits ? ' ' : '\n') + word;
  }
  return text + '\n';
}

std::string operator_manual() {
  std::string text = R"(# Operators

<!-- Written by `paddock-opt --operators`; a test keeps it current. -->

These are the operators that an export may contain. Each name covers all overloads, and the
in-place (`add_`), `out=` and copying (`view_copy`) forms. Names without a namespace are ATen's.
Any other operator, and any argument that Paddock would have to ignore, is refused. One message lists
them all, with their modules and source lines. [Models](reference/models.md) has the rules for
dtypes and shapes.
)";
  for (const Family* family : all_families()) {
    std::vector<std::string_view> names;
    for (const auto& [name, entry] : index_of({&family, 1})) names.push_back(name);
    text += fmt::format("\n## {}\n{}", family->title, listed_names(names));
  }
  return text;
}

}  // namespace paddock::aten
