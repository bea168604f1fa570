#include "core/ir/custom/custom.h"

namespace paddock::custom {

bool is_custom(ir::Value node) { return node.op().name.starts_with("custom."); }

}  // namespace paddock::custom
