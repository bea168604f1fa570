// Writes a routine's code, schedules it, and estimates its cycles as it goes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <variant>
#include <vector>

#include "core/backends/cortex_m/codegen/thumb.h"
#include "core/runtime/routine.h"
#include "core/support/bytes.h"
#include "core/timing/pipeline.h"

namespace paddock::cortex_m::codegen {

// A word of the stack, this many bytes above sp.
struct Slot {
  int offset = 0;
};
using Variable = std::variant<Reg, Slot>;

// A register that points `at` bytes past some origin. It moves only when an offset cannot reach.
struct Pointer {
  Reg reg;
  int at = 0;
};

// A pointer that each turn of a loop advances.
struct Stream {
  Pointer* pointer;
  int pitch;
};

struct Code {
  Bytes bytes;
  double cycles = 0;     // Of one call, with the waits for code but not those for data.
  bool is_valid = true;  // Unless some branch could not reach.
};

class Assembler {
 public:
  Assembler(runtime::Instructions instructions, const timing::Machine& machine)
      : instructions_(instructions), machine_(machine) {}

  template <typename... Ops>
  void emit(Ops... ops) {
    (block_.push_back(ops), ...);
  }

  // These choose their instructions. On Armv6-M they need low registers, and change the flags.
  // `spare` is any register whose value is not needed.
  void set(Reg reg, std::int32_t value);
  void add(Reg reg, std::int32_t value, Reg spare);
  void load(Reg reg, Reg base, int offset);
  void load(Reg reg, const Variable& variable);
  void store(Reg reg, const Variable& variable);
  // Keeps a constant in a high register, from which Armv6-M can add it in one instruction.
  void hold(Reg high, std::int32_t value, Reg spare);

  void move(Pointer& pointer, int target, Reg spare);
  // The offset from the pointer to `target`, after moving it there if that is not in [0, reach].
  int offset_to(Pointer& pointer, int target, int reach, Reg spare);

  using Body = std::function<void()>;
  void repeat(int times, const Variable& counter, Reg spare, const Body& body);
  // The body is written for the first turn, and the pointers end as after the last.
  void repeat(int times, const std::vector<Stream>& streams, const Variable& counter, Reg spare,
              const Body& body);
  // While a counter, which starts at `times` and at least 1, is not zero.
  void count_down(int times, const Variable& counter, Reg spare, const Body& body);
  // As many times as a slot says, which may be none, and is `mostly` for the estimate.
  void repeat(Slot times, int mostly, const Variable& counter, Reg spare, const Body& body);

  // The start and the end of a function, which keep the caller's registers.
  void enter();
  void leave();
  int saved_bytes() const;
  // For an instruction that moves sp, which the scheduler does not see.
  void emit_alone(Op op);

  // Nothing is scheduled across this.
  void end_block();
  Code finish() &&;

 private:
  int here() const { return static_cast<int>(2 * halfwords_.size()); }
  void append(const std::vector<Op>& ops);
  std::vector<Op> far_branch(Condition condition, int distance);

  runtime::Instructions instructions_;
  bool is_narrow_ = instructions_ == runtime::Instructions::Baseline;
  const timing::Machine& machine_;
  std::vector<Op> block_;
  std::vector<std::uint16_t> halfwords_;
  std::map<std::int32_t, Reg> held_;
  bool is_valid_ = true;

  timing::Scoreboard scoreboard_;
  double times_ = 1;  // That the current block runs in a call.
  double cycles_ = 0;
  int skipped_bytes_ = 0;  // Of code that mostly does not run.
};

}  // namespace paddock::cortex_m::codegen
