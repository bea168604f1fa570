#include "server/api/catalog.h"

#include <set>

#include "core/target/target.h"
#include "server/common/messages.h"

namespace paddock::server {

v1::ListTargetsResponse list_targets(const std::vector<DeviceStatus>& devices, const Tools& tools) {
  std::set<std::string> cores;
  for (const DeviceStatus& status : devices) {
    if (status.health == v1::WorkerDevice::OUT_OF_SERVICE) continue;
    cores.insert(status.device.cores().begin(), status.device.cores().end());
  }
  v1::ListTargetsResponse response;
  for (const Target& target : builtin_targets()) {
    v1::Target& entry = *response.add_targets();
    entry.set_name(target.name);
    entry.set_core(target.core);
    entry.set_tosa_spec(target.tosa_spec);
    entry.set_is_board(!target.regions.empty() && target.regions.front().chip_bytes.has_value());
    if (target.flash_capacity_bytes) entry.set_flash_capacity_bytes(*target.flash_capacity_bytes);
    if (target.clock_hz) entry.set_clock_hz(*target.clock_hz);
    if (const auto missing = find_missing_tool(target, tools)) {
      entry.set_unavailable(fmt::format("{}. {}", missing->cause(), missing->advice()));
    }
    entry.set_runnable(entry.unavailable().empty() &&
                       (target.core.empty() || cores.contains(target.core)));
    for (const Region& region : target.regions) {
      v1::TargetRegion& listed = *entry.add_regions();
      listed.set_name(region.name);
      listed.set_mem_id(region.mem_id);
      if (region.capacity_bytes) listed.set_capacity_bytes(*region.capacity_bytes);
    }
  }
  return response;
}

v1::ListWorkersResponse list_workers(const std::vector<DeviceStatus>& devices) {
  v1::ListWorkersResponse response;
  v1::Worker* worker = nullptr;
  for (const auto& [device, health, fault, last_seen, busy, job_id, project] : devices) {
    if (worker == nullptr || worker->name() != device.worker()) worker = response.add_workers();
    worker->set_name(device.worker());
    v1::WorkerDevice& listed = *worker->add_devices();
    listed.set_name(device.name());
    listed.set_driver(device.driver());
    *listed.mutable_cores() = device.cores();
    *listed.mutable_labels() = device.labels();
    listed.set_health(health);
    listed.set_fault(fault);
    listed.set_job_id(job_id);
    listed.set_busy(busy);
    *listed.mutable_last_seen() = to_timestamp(last_seen);
  }
  return response;
}

}  // namespace paddock::server
