// The parts of a report that are for a program with several methods.
#pragma once

#include "core/data/methods.h"
#include "core/pipeline/compile.h"
#include "paddock/v1/report.pb.h"
#include "paddock/v1/worker.pb.h"

namespace paddock::server {

// `report` has been made of the linked program, and gets the main method's own figures.
void add_methods(v1::Report& report, const Compilation& compilation, const Target& target);

// Without their inputs.
Methods methods_in(const v1::Report& report);

// Sets one of the counts of each method.
void count_calls(v1::Report& report, const CallSequence& sequence,
                 void (v1::Method::*set)(std::uint32_t));

// Gives each method its cost. Returns what the whole report is to be told: the main method's cost,
// with the most memory that any call was seen to use.
v1::Measurements add_method_measurements(v1::Report& report, const v1::Device& device,
                                         const v1::Measurements& measurements);

}  // namespace paddock::server
