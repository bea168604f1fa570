#pragma once

#include "core/runtime/firmware/mailbox.h"

namespace paddock::firmware {

void start_counters();
// The handler of its interrupt.
void on_systick();

// Calls function(argument), and returns what that cost beyond calling an empty function.
Cost cost_of(void (*function)(void*), void* argument);

}  // namespace paddock::firmware
