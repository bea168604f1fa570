#include "core/runtime/reference/selection.h"

#include <stddef.h>
#include <string.h>

#include "core/runtime/reference/arithmetic.h"

namespace paddock::runtime::reference {
namespace {

// Integers in the order of the values. NaN is above all, and the two zeros are equal.
constexpr int32_t rank_of(int32_t value) { return value; }
constexpr int32_t rank_of(float value) {
  constexpr int32_t kInfinity = 0x7F80'0000;
  const auto bits = __builtin_bit_cast(int32_t, value);
  const int32_t size = bits & INT32_MAX;
  if (size > kInfinity) return INT32_MAX;
  return bits < 0 ? -size : size;
}

// Candidates compare by value and then by position, both of which `flip` may reverse.
template <typename T>
Candidate candidate_of(T value, int32_t position, Candidate flip) {
  const uint32_t rank = static_cast<uint32_t>(rank_of(value)) ^ 0x8000'0000;
  return (Candidate{rank} << 32 | static_cast<uint32_t>(position)) ^ flip;
}

constexpr Candidate kFlipValue = 0xFFFF'FFFF'0000'0000;
constexpr Candidate kFlipPosition = ~kFlipValue;

// The heap has its largest on top. Puts `moving` at the vacant place, or below it.
[[gnu::noinline]] void sift_down(Candidate* heap, int32_t size, int32_t vacant, Candidate moving) {
  while (vacant < size / 2) {
    int32_t child = 2 * vacant + 1;
    if (child + 1 < size && heap[child + 1] > heap[child]) ++child;
    if (heap[child] <= moving) break;
    heap[vacant] = heap[child];
    vacant = child;
  }
  heap[vacant] = moving;
}

[[gnu::noinline]] void make_heap(Candidate* heap, int32_t size) {
  for (int32_t at = size / 2; at-- > 0;) sift_down(heap, size, at, heap[at]);
}

Candidate pop_heap(Candidate* heap, int32_t size) {
  const Candidate top = heap[0];
  sift_down(heap, size - 1, 0, heap[size - 1]);
  return top;
}

// Calls visit with a pointer of the dtype's own type.
template <typename Visit>
auto with_elements(const void* data, Dtype dtype, Visit visit) {
  switch (dtype) {
    case Dtype::Int8: return visit(static_cast<const int8_t*>(data));
    case Dtype::Int16: return visit(static_cast<const int16_t*>(data));
    case Dtype::Int32: return visit(static_cast<const int32_t*>(data));
    default: return visit(static_cast<const float*>(data));
  }
}

template <typename T>
auto widened(T value) {
  if constexpr (sizeof(T) < sizeof(int32_t)) {
    return int32_t{value};
  } else {
    return value;
  }
}

// The heap holds the best so far, with the worst of them on top.
template <typename T>
void find_best(const TopK& params, const T* row, Candidate* heap) {
  const int32_t count = params.count;
  const int32_t length = params.length;
  const Candidate flip = params.descending ? kFlipValue : 0;
#pragma GCC unroll 1
  for (int32_t at = 0; at < count; ++at) heap[at] = candidate_of(widened(row[at]), at, flip);
  make_heap(heap, count);
#pragma GCC unroll 1
  for (int32_t at = count; at < length; ++at) {
    const Candidate next = candidate_of(widened(row[at]), at, flip);
    if (next < heap[0]) sift_down(heap, count, 0, next);
  }
}

void partition_bools(const TopK& params, const bool* row, int32_t* result) {
  const int32_t* const end = result + params.count;
  for (bool wanted = params.descending; result != end; wanted = !wanted) {
    for (int32_t at = 0; at < params.length && result != end; ++at) {
      if (row[at] == wanted) *result++ = at;
    }
  }
}

Corners corners_at(const Nms& params, const void* boxes, ptrdiff_t box) {
  const auto corner = [&](ptrdiff_t at) {
    if (params.box_dtype == Dtype::Float32) return static_cast<const float*>(boxes)[at];
    const int32_t code = params.box_dtype == Dtype::Int8 ? static_cast<const int8_t*>(boxes)[at]
                                                         : static_cast<const int16_t*>(boxes)[at];
    return static_cast<float>(code - params.box_zero_point) * params.box_scale;
  };
  Corners result{corner(4 * box), corner(4 * box + 1), corner(4 * box + 2), corner(4 * box + 3), 0};
  result.area = (result.right - result.left) * (result.bottom - result.top);
  return result;
}

// A NaN is in the box's area too, so that it overlaps nothing.
bool overlaps(const Corners& a, const Corners& b, float most_overlap) {
  const auto shared = [](float a_low, float a_high, float b_low, float b_high) {
    return (a_high < b_high ? a_high : b_high) - (a_low > b_low ? a_low : b_low);
  };
  const float width = shared(a.left, a.right, b.left, b.right);
  if (width <= 0) return false;
  const float height = shared(a.top, a.bottom, b.top, b.bottom);
  if (height <= 0) return false;
  const float common = width * height;
  return common / (a.area + b.area - common) > most_overlap;
}

template <typename T>
int32_t list_eligible(const T* scores, const bool* eligible, int32_t boxes, Candidate* list) {
  int32_t size = 0;
#pragma GCC unroll 1
  for (int32_t at = 0; at < boxes; ++at) {
    if (eligible == nullptr || eligible[at])
      list[size++] = candidate_of(widened(scores[at]), at, kFlipPosition);
  }
  return size;
}

// The boxes leave the heap in order, so those after the last that is kept are never sorted.
void suppress(const Nms& params, const void* boxes, ptrdiff_t first_box, Candidate* heap,
              int32_t size, int32_t* result) {
  auto* const kept = reinterpret_cast<Corners*>(heap + params.boxes);
  int32_t count = 0;
  make_heap(heap, size);
  for (; size > 0 && count < params.count; --size) {
    const auto box = static_cast<int32_t>(pop_heap(heap, size) ^ kFlipPosition);
    const Corners next = corners_at(params, boxes, first_box + box);
    int32_t other = 0;
    while (other < count && !overlaps(kept[other], next, params.most_overlap)) ++other;
    if (other < count) continue;
    kept[count] = next;
    result[count++] = box;
  }
  while (count < params.count) result[count++] = -1;
}

constexpr float wrapped_product(float a, float b) { return a * b; }
constexpr int32_t wrapped_product(int32_t a, int32_t b) {
  return static_cast<int32_t>(int64_t{a} * b);
}

template <typename T>
T combined(ScatterReduce::Operator op, T a, T b) {
  using enum ScatterReduce::Operator;
  if (op == Sum) return sum_of(a, b);
  if (op == Product) return wrapped_product(a, b);
  return op == Max ? larger_of(a, b, false) : smaller_of(a, b, false);
}

template <typename T>
Status scatter_into(const ScatterReduce params, const int32_t* indices, const T* values,
                    T* result) {
  const ptrdiff_t inner = params.inner;
  for (int32_t block = 0; block < params.outer; ++block, result += params.size * inner) {
    for (int32_t slice = 0; slice < params.count; ++slice) {
#pragma GCC unroll 1
      for (int32_t at = 0; at < inner; ++at) {
        const int32_t index = params.shares_indices ? indices[slice] : *indices++;
        if (index < 0 || index >= params.size) return Status::IndexOutOfRange;
        T& target = result[index * inner + at];
        target = combined(params.op, target, *values++);
      }
    }
  }
  return Status::Ok;
}

}  // namespace

void top_k(const TopK& params, const void* values, int32_t* result, Candidate* scratch) {
  for (ptrdiff_t row = 0; row < params.rows; ++row, result += params.count) {
    const ptrdiff_t start = row * params.length;
    if (params.dtype == Dtype::Bool) {
      partition_bools(params, static_cast<const bool*>(values) + start, result);
      continue;
    }
    with_elements(values, params.dtype,
                  [&](const auto* all) { find_best(params, all + start, scratch); });
    for (int32_t left = params.count; left > 0; --left)
      result[left - 1] = static_cast<int32_t>(pop_heap(scratch, left));
  }
}

void nms(const Nms& params, const void* scores, const void* boxes, const bool* eligible,
         int32_t* result, Candidate* scratch) {
  for (ptrdiff_t row = 0; row < ptrdiff_t{params.batches} * params.classes; ++row) {
    const ptrdiff_t start = row * params.boxes;
    const int32_t size = with_elements(scores, params.score_dtype, [&](const auto* all) {
      return list_eligible(all + start, eligible != nullptr ? eligible + start : nullptr,
                           params.boxes, scratch);
    });
    suppress(params, boxes, row / params.classes * params.boxes, scratch, size,
             result + row * params.count);
  }
}

Status scatter_reduce(const ScatterReduce& params, const void* tensor, const int32_t* indices,
                      const void* values, void* result) {
  memcpy(result, tensor, sizeof(int32_t) * params.outer * params.size * params.inner);
  return params.is_float ? scatter_into(params, indices, static_cast<const float*>(values),
                                        static_cast<float*>(result))
                         : scatter_into(params, indices, static_cast<const int32_t*>(values),
                                        static_cast<int32_t*>(result));
}

}  // namespace paddock::runtime::reference
