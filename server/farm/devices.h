// The devices that are connected to any daemon, and their health. A device takes jobs once it has
// passed its self-test: the known-answer job, a small model whose outputs are known.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/store/database.h"
#include "store/records.pb.h"

namespace paddock::server {

DeviceName name_of(const v1::Device& device);
bool is_named(const v1::Device& device, const DeviceName& name);

struct DeviceStatus {
  v1::Device device;
  v1::WorkerDevice::Health health = v1::WorkerDevice::ON_TRIAL;
  std::string fault;  // Why it is not ready.
  WallTime last_seen;
  bool busy = false;
  // Of the job that it runs. Both are empty for the known-answer job.
  std::string job_id;
  std::string project;
};

// The devices as one transaction sees them.
class DeviceRegistry {
 public:
  explicit DeviceRegistry(Sql& sql);

  std::size_t size() const { return members_.size(); }
  const Member* find(const v1::Device& device) const;
  // Those that meet the needs and are not out of service.
  std::vector<const v1::Device*> capable(const Needs& needs) const;
  // A run goes back to a device that has lost it only if there is no other.
  bool suits(const Offer& offer, const Needs& needs) const;
  // Tells a job's owner why no device can run it.
  std::string explain_no_device(const Needs& needs) const;

 private:
  std::vector<Member> members_;
};

// By worker and name.
std::vector<DeviceStatus> list_devices(Sql& sql);

// Also marks it as seen. A device that is new or has changed must pass its self-test.
void save_device(Sql& sql, const Offer& offer, WallTime now);
void forget_device(Sql& sql, const v1::Device& device);
void forget_worker(Sql& sql, const std::string& worker);
void forget_all_devices(Sql& sql);
void forget_devices_silent_since(Sql& sql, WallTime time);

// How a real job, or the known-answer job, ended on a device: with a fault or without.
void record_job(Sql& sql, const v1::Device& device, const std::optional<std::string>& fault);
// A device that fails is tried again after `first_pause`, and then less and less often.
void record_self_test(Sql& sql, const v1::Device& device, const std::optional<std::string>& fault,
                      WallTime now, Duration first_pause);

}  // namespace paddock::server
