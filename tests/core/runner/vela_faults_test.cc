// Graphs that Vela 5.1 compiles wrongly as they stand, and rightly after the back end's rewrites.
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"
#include "tests/core/ir/tosa/graphs.h"
#include "tests/core/runner/on_npu.h"

namespace paddock::test {
namespace {

struct VelaFault {
  const char* name;
  const char* npu;
  const char* graph;
};

const VelaFault kVelaFaults[] = {
    {"AShiftThatTruncatesRounds", "ethos-u55-128", R"(
        input %x: int32[1,4,4,8]
        %n = constant {value=int32[1,1,1,1] [3]}
        %y = tosa.arithmetic_right_shift(%x, %n)
        output "y" = %y)"},
    {"ANarrowingCastSaturates", "ethos-u65-256", R"(
        input %x: int16[1,4,4,8]
        %y = tosa.cast(%x) {dtype=int8}
        output "y" = %y)"},
    {"TermsWithSmallFactorsGetOthers", "ethos-u55-256", R"(
        input %x: int8[1,4,4,8]
        input %y: int8[1,4,4,8]
        %a = tosa.rescale(%x) {dtype=int32, multiplier=[1342177280], shift=[28], input_zp=3}
        %b = tosa.rescale(%y) {dtype=int32, multiplier=[1073741824], shift=[29]}
        %sum = tosa.add(%a, %b)
        %z = tosa.rescale(%sum) {dtype=int8, multiplier=[1234567891], shift=[33]}
        output "z" = %z)"},
    {"ATermIsRoundedTwice", "ethos-u55-128", R"(
        input %x: int8[1,32,32,16]
        input %y: int8[1,32,32,16]
        %a = tosa.rescale(%x) {dtype=int32, multiplier=[1073741824], shift=[11]}
        %b = tosa.rescale(%y) {dtype=int32, multiplier=[2147482623], shift=[12], double_round=true}
        %sum = tosa.sub(%a, %b)
        %z = tosa.rescale(%sum) {dtype=int8, multiplier=[1073741824], shift=[30]}
        output "z" = %z)"},
    {"AMinimumForgetsAReshape", "ethos-u55-128", R"(
        input %x: int8[1,1,3,8]
        %least = tosa.reduce_min(%x) {axis=3}
        %y = tosa.reshape(%least) {shape=[1,3]}
        output "y" = %y)"},
    {"ANegationLosesDoubleRounding", "ethos-u85-256", R"(
        input %x: int8[1,8,8,16]
        %a = tosa.rescale(%x) {dtype=int32, multiplier=[1073741824], shift=[30]}
        %b = tosa.negate(%a)
        %y = tosa.rescale(%b) {dtype=int8, multiplier=[1619509945], shift=[32], double_round=true}
        output "y" = %y)"},
    {"ASumForgetsASlice", "ethos-u85-256", R"(
        input %x: int8[1,5,4,4]
        %part = tosa.slice(%x) {start=[0,2,0,0], size=[1,2,4,4]}
        %a = tosa.rescale(%part) {dtype=int32, multiplier=[1073741824], shift=[30], input_zp=4}
        %y = tosa.reduce_sum(%a) {axis=3}
        output "y" = %y)"},
    {"AMaximumForgetsASlice", "ethos-u55-128", R"(
        input %x: int8[1,5,4,4]
        %part = tosa.slice(%x) {start=[0,0,1,0], size=[1,5,2,4]}
        %y = tosa.reduce_max(%part) {axis=3}
        output "y" = %y)"},
    {"AMaximumForgetsItsPlaceInAJoin", "ethos-u55-128", R"(
        input %x: int8[1,4,5,6]
        input %y: int8[1,4,5,6]
        %a = tosa.reduce_max(%x) {axis=3}
        %b = tosa.reduce_max(%y) {axis=3}
        %z = tosa.concat(%a, %b) {axis=2}
        output "z" = %z)"},
};

bool is_right(const ir::Graph& graph, const Program& program, std::string_view npu) {
  try {
    return emulates_alike(graph, program, npu, uniform_inputs(graph));
  } catch (const Error&) {
    return false;
  }
}

void expect_mended(const ir::Graph& graph, std::string_view npu) {
  EXPECT_FALSE(is_right(graph, build_for_npu(graph, npu), npu)) << "Vela needs no help here";
  EXPECT_TRUE(emulates_alike(graph, compile_for_npu(graph, npu), npu, uniform_inputs(graph)));
}

using VelaFaults = testing::TestWithParam<VelaFault>;

TEST_P(VelaFaults, IsAvoided) { expect_mended(tosa_graph(GetParam().graph), GetParam().npu); }

INSTANTIATE_TEST_SUITE_P(EthosU, VelaFaults, testing::ValuesIn(kVelaFaults),
                         [](const auto& each) { return each.param.name; });

TEST(VelaFault, ATableAfterATransposeMissesTheSmallestU55sRam) {
  ir::Graph graph;
  const ir::Value moved =
      tosa::transpose(graph.add_input("x", {ir::Dtype::Int8, {1, 4, 6, 8}}), {0, 2, 1, 3});
  ir::Ints entries(256);
  for (std::int64_t i = 0; std::int64_t& entry : entries) entry = i++ * 77 % 256 - 128;
  graph.add_output("y", tosa::table(moved, ir::Tensor::from_ints(ir::Dtype::Int8, {256}, entries)));
  expect_mended(graph, "ethos-u55-64");
}

}  // namespace
}  // namespace paddock::test
