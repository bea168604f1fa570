// Streaming models often take their state as an input and return it as an output.
#pragma once

#include "core/frontends/frontend.h"

namespace paddock {

// Each pair in `options.states` becomes a state that starts as zeros.
ImportedModel with_outputs_fed_back(ImportedModel model, const ImportOptions& options);

}  // namespace paddock
