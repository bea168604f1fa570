#include "core/backends/cortex_m/codegen/assembler.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "core/backends/cortex_m/codegen/helium.h"
#include "core/backends/cortex_m/codegen/schedule.h"

namespace paddock::cortex_m::codegen {
namespace {

bool narrow_reaches(Reg reg, Reg base, int offset) {
  if (!is_low(reg) || offset % 4 != 0) return false;
  return base == SP ? offset <= narrow::kStackReach : is_low(base) && offset <= narrow::kWordReach;
}

std::vector<std::uint16_t> halfwords_of(const std::vector<Op>& ops) {
  std::vector<std::uint16_t> halfwords;
  for (const Op op : ops) {
    if (op.is_wide()) halfwords.push_back(static_cast<std::uint16_t>(op.bits >> 16));
    halfwords.push_back(static_cast<std::uint16_t>(op.bits));
  }
  return halfwords;
}

// What each turn of a loop of this size waits for its code.
double code_waits(const timing::Machine& machine, int bytes) {
  // Executing a byte takes about this long, while the next ones are fetched.
  constexpr double kHidden = 0.35;
  // Its ends lie within lines, and the sets do not fill evenly.
  if (bytes <= machine.instruction_cache.size * 31 / 32) return 0;
  const timing::Memory& flash = machine.memories.at(timing::kFlash);
  return bytes * std::max((flash.wait_states + 1.0) / flash.width - kHidden, 0.0);
}

}  // namespace

void Assembler::set(Reg reg, std::int32_t value) {
  if (!is_narrow_) {
    emit(wide::movw(reg, value & 0xFFFF));
    if (value >> 16 != 0) emit(wide::movt(reg, value >> 16 & 0xFFFF));
  } else if (value < 0) {
    set(reg, -value);
    emit(narrow::negs(reg, reg));
  } else if (value <= 0xFF) {
    emit(narrow::movs(reg, value));
  } else {
    const int shift = std::max(std::countr_zero(static_cast<std::uint32_t>(value)), 8);
    set(reg, value >> shift);
    emit(narrow::lsls(reg, reg, shift));
    if ((value & 0xFF) != 0) emit(narrow::adds(reg, value & 0xFF));
  }
}

void Assembler::add(Reg reg, std::int32_t value, Reg spare) {
  if (value == 0) return;
  if (!is_narrow_) {
    auto rest = static_cast<std::uint32_t>(std::abs(value));
    while (rest > wide::kReach) {
      const int power = std::bit_width(rest) - 8;
      emit(wide::add_rotated(reg, reg, value < 0, static_cast<int>(rest >> power), power));
      rest &= (1U << power) - 1;
    }
    if (rest > 0) emit(wide::addw(reg, reg, (value < 0 ? -1 : 1) * static_cast<int>(rest)));
  } else if (held_.contains(value)) {
    emit(narrow::add(reg, held_.at(value)));
  } else if (std::abs(value) <= 0xFF) {
    emit(narrow::adds(reg, value));
  } else {
    set(spare, std::abs(value));
    emit(value < 0 ? narrow::subs(reg, reg, spare) : narrow::adds(reg, reg, spare));
  }
}

void Assembler::load(Reg reg, Reg base, int offset) {
  emit(narrow_reaches(reg, base, offset) ? narrow::ldr(reg, base, offset)
                                         : wide::ldr(reg, base, offset));
}

void Assembler::load(Reg reg, const Variable& variable) {
  if (const Slot* slot = std::get_if<Slot>(&variable)) return load(reg, SP, slot->offset);
  if (reg != std::get<Reg>(variable)) emit(narrow::mov(reg, std::get<Reg>(variable)));
}

void Assembler::store(Reg reg, const Variable& variable) {
  if (const Slot* slot = std::get_if<Slot>(&variable)) {
    emit(is_low(reg) ? narrow::str(reg, SP, slot->offset) : wide::str(reg, SP, slot->offset));
  } else {
    load(std::get<Reg>(variable), reg);
  }
}

void Assembler::hold(Reg high, std::int32_t value, Reg spare) {
  if (std::abs(value) <= 0xFF) return;
  set(spare, value);
  emit(narrow::mov(high, spare));
  held_[value] = high;
}

void Assembler::move(Pointer& pointer, int target, Reg spare) {
  add(pointer.reg, target - std::exchange(pointer.at, target), spare);
}

int Assembler::offset_to(Pointer& pointer, int target, int reach, Reg spare) {
  if (target < pointer.at || target > pointer.at + reach) move(pointer, target, spare);
  return target - pointer.at;
}

void Assembler::repeat(int times, const Variable& counter, Reg spare, const Body& body) {
  if (times == 1) body();
  if (times <= 1) return;
  const Reg reg = std::holds_alternative<Reg>(counter) ? std::get<Reg>(counter) : spare;
  set(reg, times);
  store(reg, counter);
  count_down(times, counter, spare, body);
}

void Assembler::repeat(int times, const std::vector<Stream>& streams, const Variable& counter,
                       Reg spare, const Body& body) {
  if (times <= 1) return repeat(times, counter, spare, body);
  std::vector<int> starts;
  for (const Stream& stream : streams) starts.push_back(stream.pointer->at);
  repeat(times, counter, spare, [&] {
    body();
    for (std::size_t index = 0; const auto& [pointer, pitch] : streams) {
      move(*pointer, starts[index++] + pitch, spare);
    }
  });
  for (const auto& [pointer, pitch] : streams) pointer->at += (times - 1) * pitch;
}

void Assembler::repeat(Slot times, int mostly, const Variable& counter, Reg spare,
                       const Body& body) {
  load(spare, times);
  store(spare, counter);
  emit(is_narrow_ ? narrow::cmp(spare, 0) : wide::subs(PC, spare, 0));
  end_block();
  const int start = here();
  append(far_branch(Condition::Zero, 0));
  count_down(mostly, counter, spare, body);
  if (mostly == 0) skipped_bytes_ += here() - start;

  std::ranges::copy(halfwords_of(far_branch(Condition::Zero, here() - start)),
                    halfwords_.begin() + start / 2);
}

void Assembler::count_down(int times, const Variable& counter, Reg spare, const Body& body) {
  end_block();
  const int start = here();
  const int skipped_before = skipped_bytes_;
  const double entries = std::exchange(times_, times_ * times);
  body();
  const Reg reg = std::holds_alternative<Reg>(counter) ? std::get<Reg>(counter) : spare;
  load(reg, counter);
  emit(is_narrow_ ? narrow::adds(reg, -1) : wide::subs(reg, reg, 1));
  store(reg, counter);
  end_block();

  const int distance = start - here();
  if (-distance <= narrow::kConditionalReach) {
    append({narrow::b(Condition::NotZero, distance)});
  } else {
    append(far_branch(Condition::NotZero, distance));
  }
  const timing::Pipeline& pipeline = machine_.pipeline;
  const int branch = 1 + (pipeline.misprediction > 0 ? 0 : pipeline.taken_branch);
  const int bytes = here() - start - (skipped_bytes_ - skipped_before);
  cycles_ += times_ * (branch + code_waits(machine_, bytes)) + entries * pipeline.misprediction;
  times_ = entries;
}

std::vector<Op> Assembler::far_branch(Condition condition, int distance) {
  if (!is_narrow_) return {wide::b(condition, distance)};
  is_valid_ &= std::abs(distance - 2) <= narrow::kBranchReach;
  const Condition opposite = condition == Condition::Zero ? Condition::NotZero : Condition::Zero;
  return {narrow::b(opposite, 4), narrow::b(distance - 2)};
}

void Assembler::enter() {
  if (is_narrow_) {
    return emit(narrow::push(list_of(R4, 5)), narrow::mov(R4, R8), narrow::mov(R5, R9),
                narrow::mov(R6, R10), narrow::mov(R7, R11), narrow::push(list_of(R4, 4)));
  }
  emit_alone(wide::push(list_of(R4, 8) | 1 << LR));
  if (instructions_ == runtime::Instructions::Helium) emit_alone(helium::vpush());
}

void Assembler::leave() {
  if (is_narrow_) {
    return emit(narrow::pop(list_of(R4, 4)), narrow::mov(R8, R4), narrow::mov(R9, R5),
                narrow::mov(R10, R6), narrow::mov(R11, R7), narrow::pop(list_of(R4, 5)));
  }
  if (instructions_ == runtime::Instructions::Helium) emit_alone(helium::vpop());
  emit_alone(wide::pop(list_of(R4, 8) | 1 << PC));
}

// Of r4 to r11 and lr, and of q4 to q7.
int Assembler::saved_bytes() const {
  return 9 * 4 + (instructions_ == runtime::Instructions::Helium ? 4 * 16 : 0);
}

void Assembler::emit_alone(Op op) {
  end_block();
  emit(op);
  end_block();
}

void Assembler::end_block() {
  if (is_narrow_) {
    // This code passes values in the carry flag, and its cores have nothing to gain.
    for (const Op op : block_) scoreboard_.issue(machine_.pipeline, decode(op));
  } else {
    block_ = schedule(block_, machine_.pipeline, scoreboard_);
  }
  append(std::exchange(block_, {}));
  cycles_ += times_ * scoreboard_.advance();
}

void Assembler::append(const std::vector<Op>& ops) {
  std::ranges::copy(halfwords_of(ops), std::back_inserter(halfwords_));
}

Code Assembler::finish() && {
  end_block();
  const ByteView bytes = std::as_bytes(std::span(halfwords_));
  return {.bytes = {bytes.begin(), bytes.end()}, .cycles = cycles_, .is_valid = is_valid_};
}

}  // namespace paddock::cortex_m::codegen
