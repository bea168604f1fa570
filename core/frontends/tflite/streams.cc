// The operators of TensorFlow Lite Micro's signal library that carry samples from call to call.
// Where it leaves an output unwritten and says that it is not valid, these give the latest samples.
#include <algorithm>
#include <array>

#include "core/frontends/tflite/custom_options.h"
#include "core/frontends/tflite/integers.h"
#include "core/frontends/tflite/operators.h"
#include "core/support/error.h"

namespace paddock::tflite {
namespace {

constexpr std::int64_t kMostFrames = 2000;

void check_frame_count(std::int64_t frames) {
  if (frames > kMostFrames)
    throw unsupported("it has {} frames in a call, and the limit is {}", frames, kMostFrames);
}

// Rows like those of x, of this length, which start as zeros.
Value history_of(const Node& n, Value x, std::int64_t length) {
  Shape shape = x.shape();
  shape.back() = length;
  table_size(shape);
  return n.memory().recall("history", ir::Tensor::filled(x.dtype(), shape, 0));
}

// x after the `length` samples that came before it.
Value continued(const Node& n, Value x, std::int64_t length) {
  if (length == 0) return x;
  const Value stream = cat({history_of(n, x, length), x}, -1);
  n.memory().remember("history", narrow(stream, -1, x.dim(-1), length));
  return stream;
}

Value counter(const Node& n, std::string_view what, std::int64_t start) {
  return n.memory().recall(what, ir::Tensor::from_ints(kInt32, {1}, Ints{start}));
}

Value rows_of(const Node& n, std::initializer_list<Dtype> dtypes, std::int64_t least_rank = 1) {
  n.takes(dtypes);
  if (n.value().rank() < least_rank || n.value().type().elements() == 0)
    throw bad_input("its input has the shape {}", ir::to_string(n.value().shape()));
  return n.value();
}

Value delayed(const Node& n) {
  const Value x = rows_of(n, {kInt16});
  const std::int64_t length = CustomOptions(n.table()).integer("delay_length", 0);
  return narrow(continued(n, x, length), -1, 0, x.dim(-1));
}

// Without prefill, the first frame starts at the first sample, and comes once it is whole.
Values framed(const Node& n) {
  const Value x = rows_of(n, {kInt16});
  const CustomOptions options(n.table());
  const bool is_prefilled = options.integer("prefill", 0) != 0;
  const std::int64_t step = options.integer("frame_step", 1);
  const std::int64_t size = options.integer("frame_size", is_prefilled ? step : 1);
  if (x.dim(-1) % step != 0) throw bad_input("frame_step does not divide its input");
  check_frame_count(x.dim(-1) / step);

  const std::int64_t missing_frames = is_prefilled ? 0 : (size - 1) / step;
  const Value stream = continued(n, x, is_prefilled ? size - step : missing_frames * step);
  Values frames;
  for (std::int64_t start = 0; start < x.dim(-1); start += step)
    frames.push_back(narrow(stream, -1, start, size));
  if (missing_frames == 0) return {stack(frames, -2), scalar(n.graph(), kBool, 1)};
  const Value missing = counter(n, "missing", missing_frames);
  n.memory().remember("missing", maximum(missing - static_cast<double>(frames.size()), 0));
  return {stack(frames, -2), view(eq(missing, 0), {})};
}

// The first frame also stands for those before it.
Values stacked(const Node& n) {
  const Value x = view(rows_of(n, {kInt16}), {-1});
  const CustomOptions options(n.table());
  const std::int64_t channels = options.integer("num_channels", x.dim(0), x.dim(0));
  const std::int64_t before = options.integer("stacker_left_context", 0);
  const std::int64_t after = options.integer("stacker_right_context", 0);
  const double step = options.integer("stacker_step", 1, before + after + 1);
  if (before + after == 0) return {x, scalar(n.graph(), kBool, 1)};

  Value history = history_of(n, x, (before + after) * channels);
  if (before > 0) {
    const Value is_first = counter(n, "is_first", 1);
    n.memory().remember("is_first", minimum(is_first, 0));
    history = view(where(eq(is_first, 0), view(history, {-1, channels}), x), {-1});
  }
  const Value frames = cat({history, x}, 0);
  n.memory().remember("history", narrow(frames, 0, channels, history.dim(0)));
  const Value missing = counter(n, "missing", after);
  const Value is_valid = eq(missing, 0);
  n.memory().remember("missing", where(is_valid, step, missing) - 1);
  return {frames, view(is_valid, {})};
}

// Sums of int16 saturate after each frame.
Value overlapped(const Node& n) {
  const Value x = rows_of(n, {kFloat, kInt16}, 2);
  const std::int64_t step = CustomOptions(n.table()).integer("frame_step", 1, x.dim(-1));
  const std::int64_t overlap = x.dim(-1) - step;
  check_frame_count(x.dim(-2));
  Value tail = overlap == 0 ? Value{} : history_of(n, select(x, -2, 0), overlap);
  Values outputs;
  for (std::int64_t index = 0; index < x.dim(-2); ++index) {
    Value frame = select(x, -2, index);
    if (tail) {
      const Value head = narrow(frame, -1, 0, overlap);
      const Value sum =
          x.dtype() == kFloat ? head + tail : stored(centered(head) + centered(tail), {kInt16});
      frame = cat({sum, narrow(frame, -1, overlap, step)}, -1);
      tail = narrow(frame, -1, step, overlap);
    }
    outputs.push_back(narrow(frame, -1, 0, step));
  }
  if (tail) n.memory().remember("history", tail);
  return cat(outputs, -1);
}

constexpr std::array kStreamOperators{
    Operator::of<delayed>("SignalDelay"),
    Operator::of<framed>("SignalFramer"),
    Operator::of<stacked>("SignalStacker"),
    Operator::of<overlapped>("SignalOverlapAdd"),
};

}  // namespace

std::span<const Operator> stream_operators() { return kStreamOperators; }

}  // namespace paddock::tflite
