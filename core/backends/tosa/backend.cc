#include "core/backends/tosa/backend.h"

#include "core/backends/delegates/assemble.h"
#include "core/backends/delegates/link.h"

namespace paddock::tosa {

const Backend kBackend{.name = "tosa",
                       .serves = &kTosaTargets,
                       .build = delegates::assemble_as_tosa,
                       .link = delegates::link};

}  // namespace paddock::tosa
