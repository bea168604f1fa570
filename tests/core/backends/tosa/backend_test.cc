#include "core/backends/tosa/backend.h"

#include <algorithm>

#include "core/backends/delegates/partition.h"
#include "core/backends/refused.h"
#include "core/formats/pte/program.h"
#include "core/formats/tosa/file.h"
#include "tests/core/formats/pte/delegates.h"
#include "tests/core/ir/tosa/graphs.h"
#include "tests/support/expectations.h"

namespace paddock::tosa {
namespace {

using delegates::partition;
using delegates::Partition;
using delegates::Stage;

constexpr std::string_view kQuantizedModel = R"(
    input %unused: float32[1]
    input %x: float32[1,2,3]
    %q = boundary.quantize(%x) {scale=0.5, zero_point=3, min=-128, max=127, dtype=int8} @ "q" "" "":0
    %t = tosa.transpose(%q) {perms=[0,2,1]} @ "linear" "" "":0
    %p = tosa.matmul(%q, %t) @ "linear" "" "":0
    %y = boundary.dequantize(%p) {scale=0.25, zero_point=0}
    output "y" = %y)";

Program build(std::string_view text, std::string_view spec = "TOSA-1.0+INT",
              std::optional<bool> dev_mode = {}) {
  const ir::Graph graph = test::tosa_graph(text);
  return kBackend.build(
      {graph, signature_of(graph), find_target(spec), {.tosa_dev_mode = dev_mode}});
}

std::string ops_of(const Program& program) {
  std::string ops;
  for (const Layer& layer : program.layers) ops += (ops.empty() ? "" : " ") + layer.op;
  return ops;
}

TEST(TosaBackend, LeavesBoundaryConversionsOutsideThePartition) {
  const Program program = build(kQuantizedModel);
  EXPECT_EQ(ops_of(program), "QUANTIZE TRANSPOSE MATMUL DEQUANTIZE");
  EXPECT_EQ(program.layers[2].name, "linear.1");
  EXPECT_EQ(program.layers[2].macs, 12U);
  ASSERT_EQ(program.partitions, 1U);
  EXPECT_TRUE(test::prints_as(read_tosa(program.tosa_partitions[0]), R"(
      input %x: int8[1,2,3]
      %0 = tosa.transpose(%x) {perms=[0,2,1]} : int8[1,3,2]
      %1 = tosa.matmul(%x, %0) : int32[1,2,2]
      output "y" = %1)"));
}

TEST(TosaBackend, LinksLayersAcrossPartitions) {
  const Program program = build(kQuantizedModel);
  const std::vector<std::vector<std::uint32_t>> inputs = {{}, {0}, {1, 0}, {2}};
  const std::vector<std::optional<std::uint32_t>> partitions = {{}, 0, 0, {}};
  EXPECT_TRUE(std::ranges::equal(program.layers, inputs, {}, &Layer::inputs));
  EXPECT_TRUE(std::ranges::equal(program.layers, partitions, {}, &Layer::partition));
}

TEST(TosaBackend, ABufferThatTheDelegateReadsLivesThroughAllItsLayers) {
  const Program program = build(kQuantizedModel);
  const auto buffer = std::ranges::find(program.memory.buffers, "q", &memory::BufferUse::name);
  ASSERT_NE(buffer, program.memory.buffers.end());
  EXPECT_EQ(buffer->first_step, 0U);
  EXPECT_EQ(buffer->last_step, 2U);
}

TEST(TosaBackend, CountsThePartitionsConstants) {
  const Program program = build(R"(
      input %x: int32[5]
      %c = constant {value=int32[5] [7]}
      %y = tosa.add(%x, %c)
      output "y" = %y)");
  EXPECT_EQ(program.memory.constant_bytes, 20U);
}

TEST(TosaBackend, DevModeHasThreeStatesThatSurviveThePte) {
  for (const std::optional<bool> mode : {std::optional<bool>(), {false}, {true}}) {
    const Program program = build(kQuantizedModel, "TOSA-1.1+INT+int16", mode);
    const std::vector<pte::Delegate> delegates = test::read_delegates(program.pte);
    ASSERT_EQ(delegates.size(), 1U);
    EXPECT_EQ(delegates[0].backend, "TOSABackend");
    EXPECT_EQ(text_of(delegates[0].data), text_of(program.tosa_partitions[0]));
    const pte::CompileSpec& last = delegates[0].compile_specs.back();
    EXPECT_EQ(last.key == "tosa_sw_dev_mode", mode.has_value());
    EXPECT_EQ(last.value, mode == true ? "True" : "False");
    EXPECT_EQ(
        program.tosa_partitions[0] == build(kQuantizedModel, "TOSA-1.1+INT").tosa_partitions[0],
        mode != true);
  }
}

constexpr std::string_view kInnerConversions = R"(
    input %x: float32[64]
    input %n: int32[64]
    %a = tosa.negate(%x)
    %q = boundary.quantize(%a) {scale=0.5, zero_point=-3, min=-127, max=127, dtype=int8} @ "q" "" "m.py":4
    %d = boundary.dequantize(%q) {scale=0.1, zero_point=-3}
    %w = boundary.quantize(%a) {scale=0.3, zero_point=0, min=-32768, max=32767, dtype=int16}
    %e = boundary.dequantize(%w) {scale=0.3, zero_point=0}
    %h = boundary.cast(%a) {dtype=float16}
    %f = boundary.cast(%h) {dtype=float32}
    %y = tosa.concat(%d, %e, %f) {axis=0}
    %m = tosa.add(%n, %n)
    %u = boundary.cast(%m) {dtype=uint8}
    %v = boundary.cast(%u) {dtype=int32}
    %z = tosa.sub(%v, %n)
    output "y" = %y
    output "z" = %z)";

TEST(TosaBackend, InnerConversionsBecomeTosaWithTheSameBits) {
  const Program program = build(kInnerConversions, "TOSA-1.0+FP");
  EXPECT_TRUE(test::compute_alike(test::tosa_graph(kInnerConversions),
                                  read_tosa(program.tosa_partitions.at(0))));
}

TEST(TosaBackend, RefusesAllIllegalNodesAtOnce) {
  try {
    build(R"(
        input %x: float32[2]
        %a = tosa.exp(%x) @ "exp" "" "":0
        %b = tosa.sin(%a) @ "sin" "" "":0
        output "y" = %b)");
    FAIL();
  } catch (const Refused& refused) {
    ASSERT_EQ(refused.nodes().size(), 2U);
    EXPECT_EQ(refused.nodes()[1].origin.node, "sin");
    EXPECT_TRUE(refused.nodes()[1].reason.starts_with("SIN of float32 needs +FP"));
  }
}

// Without the FP profile, the conversions in the middle are portable calls.
TEST(TosaBackend, AModelThatOnlyReshapesIsOnePartition) {
  const Program program = build(R"(
      input %x: int8[4]
      %y = tosa.reshape(%x) {shape=[2,2]}
      output "y" = %y)");
  EXPECT_EQ(program.partitions, 1U);
}

TEST(TosaBackend, CutsAroundPortableCallsWhereTensorsAreNarrow) {
  const Program program = build(R"(
      input %x: int8[4]
      %a = tosa.negate(%x)
      %wide = tosa.rescale(%a) {dtype=int32, multiplier=[1], shift=[2]}
      %d = boundary.dequantize(%a) {scale=0.5, zero_point=0}
      %q = boundary.quantize(%d) {scale=0.1, zero_point=0, min=-128, max=127, dtype=int32}
      %aside = tosa.bitwise_not(%x)
      %sum = tosa.add(%q, %wide)
      %e = boundary.dequantize(%sum) {scale=0.5, zero_point=0}
      %r = boundary.quantize(%e) {scale=0.1, zero_point=0, min=-128, max=127, dtype=int8}
      %y = tosa.reshape(%r) {shape=[2,2]}
      output "y" = %y
      output "aside" = %aside)");
  EXPECT_EQ(ops_of(program),
            "NEGATE BITWISE_NOT DEQUANTIZE QUANTIZE RESCALE ADD DEQUANTIZE QUANTIZE");
  EXPECT_EQ(program.partitions, 2U);
  EXPECT_EQ(program.kernels,
            (std::vector<std::string>{"quantized_decomposed::dequantize_per_tensor.out",
                                      "quantized_decomposed::quantize_per_tensor.out"}));
}

TEST(TosaBackend, AConversionThatBothSidesNeedIsOnBoth) {
  const ir::Graph graph = test::tosa_graph(R"(
      input %x: int8[2]
      %n = tosa.negate(%x)
      %d = boundary.dequantize(%n) {scale=0.5, zero_point=0}
      %e = tosa.exp(%d)
      output "d" = %d
      output "e" = %e
      output "again" = %e)");
  const std::vector<Stage> stages = partition(graph, parse_spec("TOSA-1.0+INT+FP"));
  ASSERT_EQ(stages.size(), 2U);
  const ir::Values results = graph.results();
  EXPECT_EQ(std::get<Partition>(stages[0]).outputs,
            (ir::Values{results[0].operand(0), results[1]}));
  EXPECT_EQ(std::get<control::Statement>(stages[1]).node, results[0]);
}

TEST(TosaBackend, ResultsThatNoOperatorComputesNeedNoDelegate) {
  const Program program = build(R"(
      input %x: int64[]
      state %a: float32[2] = [1.0]
      state %b: float32[2] = [2.0]
      %c = constant {value=float64[2] [3.0]}
      update %a = %b
      update %b = %a
      output "x" = %x
      output "c" = %c)");
  EXPECT_EQ(program.partitions, 0U);
  // The constant, one state that is set aside, and both updates.
  EXPECT_GE(std::ranges::count(program.layers, "COPY", &Layer::op), 4);
}

}  // namespace
}  // namespace paddock::tosa
