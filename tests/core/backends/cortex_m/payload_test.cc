// Users keep payloads in their .pte files, so the numbers and layouts of version 1 never change.
#include "core/runtime/payload.h"

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "core/runtime/formula.h"
#include "core/runtime/fused.h"
#include "core/runtime/indexing.h"
#include "core/runtime/parameters.h"
#include "core/runtime/reference/params.h"
#include "core/runtime/terms.h"

namespace paddock::runtime {
namespace {

template <typename... Types>
std::string sizes_of() {
  return fmt::format("{}", fmt::join(std::array{sizeof(Types)...}, " "));
}

TEST(Payload, KernelsKeepTheirNumbers) {
  EXPECT_EQ(
      fmt::format("{}", fmt::join(std::span(kKernelNames).first(48), " ")),
      "reference_unary reference_binary reference_conversion reference_convolution reference_image "
      "reference_reduction reference_movement copy rearrange conv conv_16 conv_32 conv_48 conv_64 "
      "conv_general conv_int16 conv_float fully_connected fully_connected_64 fully_connected_128 "
      "depthwise depthwise_16 depthwise_32 depthwise_3x3 depthwise_3x3_stride_2 depthwise_int16 "
      "depthwise_float matmul matmul_int16 matmul_float binary lookup formula formula_float "
      "quantize dequantize reduce reduce_float avg_pool avg_pool_int16 avg_pool_float max_pool "
      "max_pool_int16 max_pool_float resize_nearest resize_bilinear resize_bilinear_float "
      "lookup_by_channel");
}

// One that is put in or taken out would move the last.
TEST(Payload, OperationsKeepTheirNumbers) {
  EXPECT_EQ(std::to_underlying(reference::Opcode::TransposeConv), 55);
  EXPECT_EQ(std::to_underlying(Operation::Code::Dequantize), 38);
}

TEST(Payload, StructuresKeepTheirSizes) {
  EXPECT_EQ((sizes_of<Header, Arena, Location, State, Step>()), "60 12 12 20 20");
  EXPECT_EQ((sizes_of<ReferenceCall, Move, Binary, Quantize, Dequantize, Reduce, Pool, Sample>()),
            "8 68 92 16 8 24 80 16");
  EXPECT_EQ((sizes_of<Resize, FilterRow, Convolution, Matmul, Formula, Operation, Source>()),
            "36 64 316 108 32 36 20");
  EXPECT_EQ((sizes_of<FilterGroup<std::int32_t>, FilterGroup<std::int64_t>>()), "48 64");
  EXPECT_EQ((sizes_of<Terms, Interpolate, SumOfSquares, Softmax, Attention, Gates, SumPool>()),
            "128 8 16 4 32 20 96");
  EXPECT_EQ((sizes_of<ResizeRescaled, Pad, Gather>()), "44 72 20");
}

TEST(Payload, ReferenceParametersKeepTheirSizes) {
  using namespace reference;  // NOLINT(google-build-using-namespace): a list of its types.
  EXPECT_EQ((sizes_of<reference::Loop, BroadcastParams, CopyParams, ConcatParams, IndexParams>()),
            "16 8 20 4 12");
  EXPECT_EQ((sizes_of<ClampParams, NegateParams, QuantizeParams, RescaleParams, ReduceParams>()),
            "12 8 16 24 12");
  EXPECT_EQ((sizes_of<ConvParams, MatmulParams, PoolParams, ResizeParams>()), "92 24 68 52");
}

}  // namespace
}  // namespace paddock::runtime
