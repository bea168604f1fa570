// A program's outputs against their reference, one call at a time. Memory does not grow with the
// number of calls.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/accuracy/agreement.h"
#include "core/accuracy/channels.h"
#include "core/accuracy/classes.h"
#include "core/ir/tensor.h"

namespace paddock::accuracy {

class OutputComparison {
 public:
  explicit OutputComparison(const ir::Type& type);

  void add(const ir::Tensor& reference, const ir::Tensor& actual);

  bool was_given() const { return was_given_; }  // By any call.
  ir::Dtype dtype() const { return dtype_; }
  const Agreement& whole() const { return whole_; }
  // The agreement of the unmasked values, in calls that have a mask. The mask's large values would
  // dominate it otherwise.
  const Agreement& unmasked() const { return unmasked_; }
  const Channels& channels() const { return channels_; }
  // Absent if no channel has enough values to judge.
  std::optional<Channel> worst_channel() const;
  // The answers against the reference's. Null unless the output looks like a classifier's.
  const Answers* answers() const;
  // The share of the reference's answers that are kept.
  std::optional<double> top1_agreement() const;

 private:
  ir::Dtype dtype_;
  bool was_given_ = false;
  Agreement whole_;
  Agreement unmasked_;
  Channels channels_;
  std::optional<Answers> answers_;
};

class Comparison {
 public:
  // A tensor for each output. Channels are numbered by the axes of these tensors.
  // `are_given`, unless it is empty, says which outputs belong to the method that was called.
  void add(std::span<const ir::Tensor> reference, std::span<const ir::Tensor> actual,
           const std::vector<bool>& are_given = {});

  std::int64_t calls() const { return calls_; }
  const std::vector<OutputComparison>& outputs() const { return outputs_; }
  double least_sqnr_db() const;
  // The top-1 agreement of the first output that has one.
  std::optional<double> top1_agreement() const;

 private:
  std::int64_t calls_ = 0;
  std::vector<OutputComparison> outputs_;
};

}  // namespace paddock::accuracy
