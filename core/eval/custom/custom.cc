#include "core/eval/custom/custom.h"

#include "core/eval/custom/dynamic.h"
#include "core/eval/custom/fourier.h"
#include "core/eval/custom/selection.h"
#include "core/eval/custom/signal.h"
#include "core/support/error.h"

namespace paddock::eval {

ir::Tensor evaluate_custom(ir::Value node, std::span<const ir::Tensor> operands) {
  for (const CustomFamily family :
       {evaluate_dynamic, evaluate_fourier, evaluate_selection, evaluate_signal}) {
    if (std::optional<ir::Tensor> result = family(node, operands)) return *std::move(result);
  }
  throw internal_error("the host cannot evaluate {}", node.op().name);
}

}  // namespace paddock::eval
