#include "server/jobs/metrics.h"

#include <algorithm>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "server/jobs/state.h"

namespace paddock::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Registry;

Family<Gauge>& add_gauge(Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

void add_queue(Registry& registry, const Metrics::Snapshot& snapshot) {
  Family<Gauge>& unfinished =
      add_gauge(registry, "paddock_jobs_unfinished", "Jobs in each state that is not final.");
  for (int state = v1::Job::QUEUED; state <= v1::Job::CHECKING; ++state) {
    unfinished.Add({{"state", name_of(static_cast<v1::Job::State>(state))}});
  }
  for (const v1::QueueDepth& depth : snapshot.queue) {
    unfinished.Add({{"state", name_of(depth.state())}}).Increment(depth.jobs());
  }
  add_gauge(registry, "paddock_oldest_unfinished_job_seconds", "The age of the oldest such job.")
      .Add({})
      .Set(in_seconds(snapshot.oldest));
}

void add_devices(Registry& registry, const std::vector<DeviceStatus>& devices) {
  const auto count = [&](auto value, auto field) {
    return static_cast<double>(std::ranges::count(devices, value, field));
  };
  add_gauge(registry, "paddock_farm_devices", "Connected devices.")
      .Add({})
      .Set(static_cast<double>(devices.size()));
  add_gauge(registry, "paddock_farm_devices_busy", "Devices that hold a lease.")
      .Add({})
      .Set(count(true, &DeviceStatus::busy));
  Family<Gauge>& by_health =
      add_gauge(registry, "paddock_farm_devices_by_health", "Connected devices, by health.");
  for (const auto& [health, name] :
       {std::pair(v1::WorkerDevice::READY, "ready"),
        std::pair(v1::WorkerDevice::ON_TRIAL, "on_trial"),
        std::pair(v1::WorkerDevice::OUT_OF_SERVICE, "out_of_service")}) {
    by_health.Add({{"health", name}}).Set(count(health, &DeviceStatus::health));
  }
}

}  // namespace

struct Metrics::Families {
  // Each series starts at zero, or Prometheus would miss its first rise.
  Family<Counter>& add(const std::string& name, const std::string& help,
                       const std::string& label = {}, const std::vector<std::string>& values = {}) {
    Family<Counter>& family = prometheus::BuildCounter().Name(name).Help(help).Register(registry);
    for (const std::string& value : values) family.Add({{label, value}});
    return family;
  }

  Registry registry;
  Counter& submitted = add("paddock_jobs_submitted_total", "Jobs accepted.").Add({});
  Family<Counter>& refused = add("paddock_jobs_refused_total", "Submits that were over a limit.",
                                 "limit", {"queue", "token", "storage"});
  Family<Counter>& finished = add("paddock_jobs_finished_total", "Jobs finished, by final state.",
                                  "state", {"succeeded", "failed", "cancelled"});
  Family<Counter>& cache_hits =
      add("paddock_cache_hits_total", "Compiles and runs that the cache saved.", "stage",
          {"compile", "run"});
  Counter& shared_compiles =
      add("paddock_compiles_shared_total", "Jobs that another job's compile served.").Add({});
  Counter& farm_faults = add("paddock_farm_faults_total", "Runs lost to a worker's fault.").Add({});
  Family<Histogram>& stages = prometheus::BuildHistogram()
                                  .Name("paddock_stage_duration_seconds")
                                  .Help("Time that jobs spent in a stage.")
                                  .Register(registry);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::count_submitted() { families_->submitted.Increment(); }

void Metrics::count_refusal(const std::string& limit) {
  families_->refused.Add({{"limit", limit}}).Increment();
}

void Metrics::count_finished(const std::string& state) {
  families_->finished.Add({{"state", state}}).Increment();
}

void Metrics::observe_stage(const std::string& stage, double seconds) {
  const Histogram::BucketBoundaries buckets = {0.005, 0.02, 0.1, 0.25, 1, 2.5, 10, 60, 300};
  families_->stages.Add({{"stage", stage}}, buckets).Observe(seconds);
}

void Metrics::count_cache_hit(const std::string& stage) {
  families_->cache_hits.Add({{"stage", stage}}).Increment();
}

void Metrics::count_shared_compile() { families_->shared_compiles.Increment(); }

void Metrics::count_farm_fault() { families_->farm_faults.Increment(); }

std::string Metrics::text(const Snapshot& snapshot) const {
  Registry gauges;
  add_gauge(gauges, "paddock_ready", "1 if this daemon takes new work.")
      .Add({})
      .Set(snapshot.ready ? 1 : 0);
  if (snapshot.counted) {
    add_queue(gauges, snapshot);
    add_devices(gauges, snapshot.devices);
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(families_->registry.Collect()) +
         serializer.Serialize(gauges.Collect());
}

}  // namespace paddock::server
