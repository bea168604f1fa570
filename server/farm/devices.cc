#include "server/farm/devices.h"

#include <algorithm>
#include <utility>

#include "server/common/log.h"
#include "server/common/messages.h"
#include "server/farm/leases.h"

namespace paddock::server {
namespace {

using v1::WorkerDevice;

constexpr std::uint32_t kFaultsBeforeSelfTest = 3;
constexpr std::uint32_t kMostDoublingsOfPause = 5;

bool meets(const Offer& offer, const Needs& needs) {
  const v1::Device& device = offer.device();
  const auto has_label = [&](const std::string& label) {
    return label == device.driver() || std::ranges::count(device.labels(), label) > 0;
  };
  return (offer.projects().empty() || std::ranges::count(offer.projects(), needs.project()) > 0) &&
         std::ranges::count(device.cores(), needs.core()) > 0 &&
         std::ranges::all_of(needs.labels(), has_label);
}

bool is_npu_emulator(const v1::Device* device) { return device->driver() == kNpuEmulatorDriver; }

std::optional<Member> lock_member(Sql& sql, const v1::Device& device) {
  return sql.first_message<Member>(
      "SELECT member FROM devices WHERE worker = $1 AND name = $2 FOR UPDATE",
      {device.worker(), device.name()});
}

void save_member(Sql& sql, const Member& member) {
  const v1::Device& device = member.offer().device();
  sql.execute("UPDATE devices SET member = $3 WHERE worker = $1 AND name = $2",
              {device.worker(), device.name(), member});
}

void log_device(Sql& sql, log::Level level, const v1::Device& device, std::string_view news) {
  sql.after_commit([level, line = fmt::format("worker {}: {} {}", device.worker(), device.name(),
                                              news)] { log::write(level, line); });
}

}  // namespace

DeviceName name_of(const v1::Device& device) {
  DeviceName name;
  name.set_worker(device.worker());
  name.set_name(device.name());
  return name;
}

bool is_named(const v1::Device& device, const DeviceName& name) {
  return device.worker() == name.worker() && device.name() == name.name();
}

DeviceRegistry::DeviceRegistry(Sql& sql) {
  for (const Row& row : sql.query("SELECT member FROM devices ORDER BY worker, name")) {
    members_.push_back(row[0].message<Member>());
  }
}

const Member* DeviceRegistry::find(const v1::Device& device) const {
  const auto found = std::ranges::find_if(members_, [name = name_of(device)](const Member& member) {
    return is_named(member.offer().device(), name);
  });
  return found == members_.end() ? nullptr : &*found;
}

std::vector<const v1::Device*> DeviceRegistry::capable(const Needs& needs) const {
  std::vector<const v1::Device*> devices;
  for (const Member& member : members_) {
    if (member.health() != WorkerDevice::OUT_OF_SERVICE && meets(member.offer(), needs)) {
      devices.push_back(&member.offer().device());
    }
  }
  // An FVP or a board says more of a program than the emulator does.
  if (!std::ranges::all_of(devices, is_npu_emulator)) std::erase_if(devices, is_npu_emulator);
  return devices;
}

bool DeviceRegistry::suits(const Offer& offer, const Needs& needs) const {
  const auto has_lost_it = [&](const v1::Device* device) {
    return std::ranges::any_of(needs.lost_by(),
                               [&](const DeviceName& name) { return is_named(*device, name); });
  };
  return meets(offer, needs) &&
         (!is_npu_emulator(&offer.device()) ||
          std::ranges::all_of(capable(needs), is_npu_emulator)) &&
         (!has_lost_it(&offer.device()) || std::ranges::all_of(capable(needs), has_lost_it));
}

std::string DeviceRegistry::explain_no_device(const Needs& needs) const {
  std::string text = "no connected worker runs " + needs.core();
  for (const char* joint = " with the label "; const std::string& label : needs.labels()) {
    text += std::exchange(joint, " and ") + label;
  }
  for (const Member& member : members_) {
    if (!meets(member.offer(), needs)) continue;
    const v1::Device& device = member.offer().device();
    return fmt::format("{}; {} of {} is out of service: {}", text, device.name(), device.worker(),
                       member.fault());
  }
  return text;
}

std::vector<DeviceStatus> list_devices(Sql& sql) {
  const std::vector<Lease> leases = all_leases(sql);
  std::vector<DeviceStatus> statuses;
  for (const Row& row : sql.query("SELECT member, last_seen FROM devices ORDER BY worker, name")) {
    const auto member = row[0].message<Member>();
    DeviceStatus status{.device = member.offer().device(),
                        .health = member.health(),
                        .fault = member.fault(),
                        .last_seen = row[1].time()};
    const auto held =
        std::ranges::find_if(leases, [name = name_of(status.device)](const Lease& lease) {
          return is_named(lease.holder().device(), name);
        });
    if (held != leases.end()) {
      status.busy = true;
      status.job_id = held->job_id();
      status.project = held->project();
    }
    statuses.push_back(std::move(status));
  }
  return statuses;
}

void save_device(Sql& sql, const Offer& offer, WallTime now) {
  const v1::Device& device = offer.device();
  Member member = lock_member(sql, device).value_or(Member());
  if (member.offer().SerializeAsString() != offer.SerializeAsString()) {
    member.Clear();
    *member.mutable_offer() = offer;
    member.set_health(device.trusted() ? WorkerDevice::READY : WorkerDevice::ON_TRIAL);
    log_device(sql, log::Level::Info, device, "connected");
  }
  sql.execute(
      "INSERT INTO devices VALUES ($1, $2, $3, $4) "
      "ON CONFLICT (worker, name) DO UPDATE SET last_seen = $3, member = $4",
      {device.worker(), device.name(), now, member});
}

void forget_device(Sql& sql, const v1::Device& device) {
  sql.execute("DELETE FROM devices WHERE worker = $1 AND name = $2",
              {device.worker(), device.name()});
}

void forget_worker(Sql& sql, const std::string& worker) {
  sql.execute("DELETE FROM devices WHERE worker = $1", {worker});
}

void forget_all_devices(Sql& sql) { sql.execute("DELETE FROM devices"); }

void forget_devices_silent_since(Sql& sql, WallTime time) {
  sql.execute("DELETE FROM devices WHERE last_seen <= $1", {time});
}

// A job's own fault counts too. A broken board looks just like a series of bad jobs, and a healthy
// device soon passes its self-test.
void record_job(Sql& sql, const v1::Device& device, const std::optional<std::string>& fault) {
  std::optional<Member> member = lock_member(sql, device);
  if (!member || member->health() != WorkerDevice::READY) return;
  member->set_faults_in_a_row(fault ? member->faults_in_a_row() + 1 : 0);
  if (fault && member->faults_in_a_row() >= kFaultsBeforeSelfTest) {
    member->set_health(WorkerDevice::ON_TRIAL);
    // Every project reads this, and the cause may quote one project's model.
    member->set_fault(fmt::format("{} jobs in a row have gone wrong on it", kFaultsBeforeSelfTest));
    log_device(sql, log::Level::Warning, device, "is on trial again, after: " + *fault);
  }
  save_member(sql, *member);
}

void record_self_test(Sql& sql, const v1::Device& device, const std::optional<std::string>& fault,
                      WallTime now, Duration first_pause) {
  std::optional<Member> member = lock_member(sql, device);
  if (!member || member->health() == WorkerDevice::READY) return;
  if (!fault) {
    log_device(sql, log::Level::Info, device, "passed the known-answer job");
  } else if (*fault != member->fault() || member->health() == WorkerDevice::ON_TRIAL) {
    log_device(sql, log::Level::Warning, device, "is out of service: " + *fault);
  }
  const std::uint32_t failed_before =
      member->health() == WorkerDevice::OUT_OF_SERVICE ? member->faults_in_a_row() : 0;
  const Duration pause = first_pause * (1 << std::min(failed_before, kMostDoublingsOfPause));
  member->set_health(fault ? WorkerDevice::OUT_OF_SERVICE : WorkerDevice::READY);
  member->set_fault(fault.value_or(""));
  member->set_faults_in_a_row(fault ? failed_before + 1 : 0);
  member->set_next_trial(fault ? to_microseconds(now + pause) : 0);
  save_member(sql, *member);
}

}  // namespace paddock::server
