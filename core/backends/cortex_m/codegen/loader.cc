#include "core/backends/cortex_m/codegen/loader.h"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "core/backends/cortex_m/codegen/helium.h"

namespace paddock::cortex_m::codegen {
namespace {

using runtime::Instructions;

constexpr int kTransfersAtOnce = 16;
constexpr int kVectorBytes = 16;
constexpr Reg kPadding = R12;
constexpr Vector kVectorPadding = Q3;

struct Offsets {
  int source = 0;
  int target = 0;

  Offsets after(int times, const Offsets& pitch) const {
    return {source + times * pitch.source, target + times * pitch.target};
  }
};

// `count` transfers, each a `pitch` after the last.
struct Line {
  int loaded = 1;  // The bytes of each. A lone byte is sign-extended.
  int stored = 1;
  int count = 0;
  Offsets pitch;
  int overlapping = 0;  // Where one more starts, unless this is 0, to end where the line does.

  static Line of_adjacent(int bytes, int widest) {
    const int width =
        bytes >= widest ? widest : static_cast<int>(std::bit_floor(std::min(bytes, 4) + 0U));
    return {width, width, bytes / width, {width, width}, bytes % width != 0 ? bytes - width : 0};
  }
};

class LoaderWriter {
 public:
  // It uses no vector register that a function must keep.
  LoaderWriter(Instructions instructions, const timing::Machine& machine)
      : code_(Instructions::Dsp, machine),
        widest_(instructions == Instructions::Helium ? kVectorBytes : 4) {}

  Code write(const runtime::Strip& strip, bool widens) && {
    code_.enter();
    const auto zero_point = static_cast<std::uint32_t>(strip.zero_point);
    const std::uint32_t word =
        widens ? (zero_point & 0xFFFF) * 0x1'0001 : (zero_point & 0xFF) * 0x101'0101;
    for (const runtime::Lines& margin : strip.margins) {
      if (margin.count == 0) continue;
      line_ = Line::of_adjacent(margin.length * margin.width, widest_);
      code_.set(kPadding, static_cast<std::int32_t>(word));
      if (line_.stored == kVectorBytes) code_.emit(helium::vdup(kVectorPadding, kPadding));
      line_.loaded = line_.pitch.source = 0;
      write_lines(margin);
    }
    // A spread input is copied over its padding.
    code_.end_block();
    const runtime::Lines& input = strip.input;
    line_ = widens            ? Line{1, 2, input.length, {input.step, 2}}
            : input.step == 1 ? Line::of_adjacent(input.length, widest_)
                              : Line{1, 1, input.length, {1, input.step}};
    write_lines(input);
    code_.leave();
    return std::move(code_).finish();
  }

 private:
  void write_lines(const runtime::Lines& lines) {
    const Offsets pitch{lines.source_pitch, lines.target_pitch};
    const auto start_of = [&](int line) {
      return Offsets{0, lines.target_offset}.after(line, pitch);
    };
    const bool is_long = line_.count > kTransfersAtOnce;
    walk(lines.count, is_long ? 1 : kTransfersAtOnce / line_.count, pitch, R2,
         [&](int first, int end) {
           for (int line = first; line < end; ++line) {
             const auto add = [&](int from, int to) {
               for (int at = from; at < to; ++at)
                 pending_.push_back(start_of(line).after(at, line_.pitch));
             };
             is_long ? walk(line_.count, kTransfersAtOnce, line_.pitch, R3, add)
                     : add(0, line_.count);
             if (line_.overlapping > 0)
               pending_.push_back(start_of(line).after(line_.overlapping, {1, 1}));
           }
         });
  }

  // Calls body(first, end) for a loop's turn of `at_once` items, and for those that are left.
  void walk(int count, int at_once, const Offsets& pitch, Reg counter,
            const std::function<void(int, int)>& body) {
    const auto write = [&](int first, int end) {
      body(first, end);
      flush();
    };
    code_.repeat(count / at_once,
                 {{&source_, at_once * pitch.source}, {&target_, at_once * pitch.target}}, counter,
                 counter, [&] { write(0, at_once); });
    write(count - count % at_once, count);
  }

  // A run of loads, into r4 to r11 or q0 to q2, and then their stores.
  void flush() {
    const int most = line_.stored == kVectorBytes ? 3 : 8;
    for (std::span rest(pending_); !rest.empty();) {
      const int run = std::min(most, static_cast<int>(rest.size()));
      for (int index = 0; index < run && line_.loaded > 0; ++index) load(index, rest[index].source);
      for (int index = 0; index < run; ++index) store(index, rest[index].target);
      rest = rest.subspan(run);
    }
    pending_.clear();
  }

  void load(int index, int at) {
    const auto reg = static_cast<Reg>(R4 + index);
    const int offset = offset_to(source_, at);
    switch (line_.loaded) {
      case 1: return code_.emit(wide::ldrsb(reg, source_.reg, offset));
      case 2: return code_.emit(wide::ldrh(reg, source_.reg, offset));
      case 4: return code_.load(reg, source_.reg, offset);
      default:
        return code_.emit(helium::vldrb(static_cast<Vector>(index), source_.reg, offset, false));
    }
  }

  void store(int index, int at) {
    const Reg reg = line_.loaded > 0 ? static_cast<Reg>(R4 + index) : kPadding;
    const Vector vector = line_.loaded > 0 ? static_cast<Vector>(index) : kVectorPadding;
    const int offset = offset_to(target_, at);
    switch (line_.stored) {
      case 1: return code_.emit(wide::strb(reg, target_.reg, offset));
      case 2: return code_.emit(wide::strh(reg, target_.reg, offset));
      case 4: return code_.emit(wide::str(reg, target_.reg, offset));
      default: return code_.emit(helium::vstrb(vector, target_.reg, offset, false));
    }
  }

  int offset_to(Pointer& pointer, int at) {
    return code_.offset_to(pointer, at,
                           line_.stored == kVectorBytes ? helium::kReach : wide::kReach, LR);
  }

  Assembler code_;
  int widest_;
  Pointer source_{R0};
  Pointer target_{R1};
  Line line_;  // Padding loads nothing.
  std::vector<Offsets> pending_;
};

}  // namespace

std::optional<Code> assemble_loader(const runtime::Strip& strip, const runtime::Routine& routine,
                                    const timing::Machine& machine) {
  const bool has_vectors = routine.instructions == Instructions::Helium;
  // The library scatters a transposed input with vectors.
  if (routine.instructions == Instructions::Baseline || (has_vectors && strip.input.step != 1))
    return {};
  return LoaderWriter(routine.instructions, machine)
      .write(strip, routine.patch_format == runtime::PatchFormat::Halves);
}

}  // namespace paddock::cortex_m::codegen
