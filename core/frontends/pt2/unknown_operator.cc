#include "core/frontends/pt2/unknown_operator.h"

#include <algorithm>
#include <ranges>

namespace paddock::pt2 {
namespace {

// PyTorch turns these into operators that Paddock has. It leaves many others as they are, or gives
// them another name. tests/conformance/test_remedies.py tries each.
constexpr std::string_view kDecomposedByPytorch =
    "addr atleast_3d binary_cross_entropy "
    "binary_cross_entropy_with_logits block_diag cartesian_prod column_stack "
    "cosine_embedding_loss cross cross_entropy_loss cumulative_trapezoid deg2rad diag "
    "diag_embed diagflat dsplit dstack gradient heaviside hsplit huber_loss inner "
    "isin isreal kl_div kron linalg_cross linalg_diagonal linalg_matrix_norm "
    "linalg_matrix_power linalg_multi_dot linalg_vander linalg_vecdot logaddexp2 logspace "
    "margin_ranking_loss matrix_power nanmean nansum rad2deg renorm rot90 sinc smooth_l1_loss "
    "soft_margin_loss special_entr special_ndtr special_round special_sinc special_xlog1py "
    "special_xlogy sum_to_size take trace trapezoid trapz triplet_margin_loss vsplit xlogy";

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::any_of(std::views::split(names, ' '),
                             [&](const auto& word) { return std::ranges::equal(word, name); });
}

const char* remedy_for(std::string_view target) {
  const std::string_view space = target.substr(0, target.find('.'));
  std::string_view name = target.substr(std::min(space.size() + 1, target.size()));
  name = name.substr(0, name.find('.'));
  if (name == "associative_scan") return "Export it with combine_mode='generic', or use scan.";
  // The functions of _functorch are what vmap and associative_scan leave.
  if (name == "_functorch" || (space == "aten" && is_among(name, kDecomposedByPytorch))) {
    return "Save the export's run_decompositions(), which replaces it with simpler operators.";
  }
  return "Write it with operators from docs/operators.md, or compute it outside the model.";
}

}  // namespace

std::string_view short_name(std::string_view target) {
  constexpr std::string_view kPrefix = "torch.ops.";
  return target.starts_with(kPrefix) ? target.substr(kPrefix.size()) : target;
}

Error unknown_operator(std::string_view target) {
  const std::string_view name = short_name(target);
  return unsupported("the operator {} is not supported", name).remedy(remedy_for(name));
}

}  // namespace paddock::pt2
