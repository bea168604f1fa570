// Checks each stage of the compiler against the one before, and so the program against the model.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/eval/equivalence.h"

namespace paddock {

struct CompilerCheck {
  std::size_t calls = 0;
  std::string stage;  // The first that changed a result. Empty if none did.
  std::string difference;

  bool passed() const { return stage.empty(); }
};

class StageCheck {
 public:
  // With no calls, it checks nothing.
  explicit StageCheck(Calls calls = {}) : calls_(std::move(calls)) {}

  void compare(std::string_view stage, const ir::Graph& before, const ir::Graph& after,
               const Guarantee& guarantee);

  const Calls& calls() const { return calls_; }

  // Absent unless every stage could be checked, or one has failed.
  std::optional<CompilerCheck> result() const;

 private:
  Calls calls_;
  std::optional<CompilerCheck> failure_;
  bool has_skipped_ = false;
};

}  // namespace paddock
