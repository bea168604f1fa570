// A job as it lies in the firmware's mailbox, before and after the run.
#pragma once

#include <cstddef>
#include <expected>
#include <span>

#include "core/runtime/firmware/mailbox.h"
#include "core/runtime/payload.h"
#include "server/worker/qemu/emulator.h"

namespace paddock::qemu {

// The method that a call is to. Only the first call is timed.
runtime::Payload payload_for(const Job& job, std::size_t call);

// Where each part of the job goes in a mailbox of that size, unless the job cannot run there.
// Without `holds_payload`, the caller puts that elsewhere and sets its offset.
std::expected<firmware::Request, Fault> lay_out(const Job& job, std::size_t capacity,
                                                bool holds_payload = true);

// `memory` is the mailbox's zeroed bytes.
void write_job(const Job& job, const firmware::Request& request, std::span<std::byte> memory);

// The job may have written anything to `memory`, so only the host's own `request` says where to
// look.
firmware::Response read_response(ByteView memory);
Measurements read_measurements(const Job& job, const firmware::Request& request, ByteView memory);

}  // namespace paddock::qemu
