// Every operator that an export may use, by family. To add one, add an entry to its family's file
// and a case to the conformance table.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/transforms/decompose/call.h"

namespace paddock::aten {

// Whether a result shares storage with the first argument, so that a write to one shows in both.
enum class Aliasing : std::uint8_t {
  Never,
  Always,
  IfLaidOutAlike,  // As reshape, contiguous and to, which copy only when they must.
  IfOnlyMoved,     // As einsum: result i may be a view of item i in the list `tensors`.
};

struct Operator {
  using Decomposition = Object (*)(Call&);

  constexpr Operator(std::string_view names, Decomposition decompose,
                     Aliasing aliasing = Aliasing::Never)
      : names(names), decompose(decompose), aliasing(aliasing) {}

  // From a lambda that returns anything an Object can hold.
  template <typename Lambda>
    requires std::is_class_v<Lambda>
  constexpr Operator(std::string_view names, Lambda, Aliasing aliasing = Aliasing::Never)
      : Operator(names, +[](Call& call) -> Object { return Lambda{}(call); }, aliasing) {}

  // Separated by spaces, without "aten." and the overload. Each also covers its in-place (add_),
  // out= and copying (view_copy) forms.
  std::string_view names;
  Decomposition decompose;
  Aliasing aliasing;
};

struct Family {
  std::string_view title;
  std::span<const Operator> operators;
  bool computes = false;  // Its results may overflow a narrow integer dtype.
};

extern const Family kArithmetic, kMathFunctions, kActivations, kLogic, kConversions, kCreation,
    kViews, kRearrangement, kIndexing, kReductions, kNormalization, kLinearAlgebra, kConvolutions,
    kPooling, kResizing, kRecurrent, kQuantization, kBlockQuantization, kScalars, kComplexNumbers,
    kFourierTransforms, kSampling, kScattering, kSelection;

std::span<const Family* const> all_families();

// What a node's target, such as torch.ops.aten.add_.Tensor, asks for.
struct Resolution {
  Operator::Decomposition decompose;
  Aliasing aliasing;
  bool computes;
  bool in_place;
  std::string_view overload;  // A part of the text that was looked up.
};

std::optional<Resolution> find_operator(std::string_view target);

// A paragraph of docs/operators.md, after an empty line.
std::string listed_names(std::span<const std::string_view> names);

// docs/operators.md, as far as it concerns PyTorch.
std::string operator_manual();

}  // namespace paddock::aten
