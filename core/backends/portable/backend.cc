#include "core/backends/portable/backend.h"

#include "core/backends/delegates/assemble.h"
#include "core/backends/delegates/link.h"

namespace paddock::portable {

const Backend kBackend{.name = "portable",
                       .serves = &kPortableTargets,
                       .has_delegate = false,
                       .most_unrolled = 32,
                       .build = delegates::assemble_as_tosa,
                       .link = delegates::link};

}  // namespace paddock::portable
