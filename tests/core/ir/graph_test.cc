#include "core/ir/graph.h"

#include <array>

#include "core/ir/rewrite.h"
#include "core/ir/text.h"
#include "core/ir/verify.h"
#include "tests/support/expectations.h"

namespace paddock::ir {
namespace {

using test::fails_with;
using test::prints_as;

Type like_operands(Operands operands, const Attributes&) {
  for (const Value operand : operands) ensure(operand.type() == operands[0].type(), "types differ");
  return operands[0].type();
}

const Op kToyNeg{"toy.neg", like_operands};
const Op kToyAdd{"toy.add", like_operands};

Graph toy(std::string_view text) { return parse(text, std::array{&kToyNeg, &kToyAdd}); }

TEST(Text, EveryConstructSurvivesARoundTrip) {
  const std::string text =
      R"(input %x: int8[2]<scale=[0.5,1e-09] zero=[-1,0] range=[-128,127] axis=0>
state %"0.total": float32[2] = [0.1,-inf]
%0 = constant {value=float32[2] [3.0]} : float32[2]
%1 = toy.add(%"0.total", %0) {a=true, b=-7, c=2.0, d=[], e=int48} : float32[2] @ "n" "m\"" "f.py":3
update %"0.total" = %1
output "y" = %x
)";
  EXPECT_EQ(print(toy(text), {.origins = true}), text);
}

TEST(Text, ErrorsNameTheLine) {
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"%y is not defined", "line 2"},
                         [] { toy("input %x: int8[2]\n%0 = toy.neg(%y)"); }));
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"is int8[2], not int8[3]"},
                         [] { toy("input %x: int8[2]\n%0 = toy.neg(%x) : int8[3]"); }));
}

TEST(Graph, SharesEqualNodesAndDropsDeadOnes) {
  const Graph graph = toy(R"(
    input %x: int8[2]
    %a = toy.neg(%x)
    %b = toy.neg(%x)
    %dead = toy.add(%a, %x)
    %c = toy.add(%a, %b)
    output "y" = %c)");
  EXPECT_TRUE(prints_as(graph, R"(
    input %x: int8[2]
    %0 = toy.neg(%x) : int8[2]
    %1 = toy.add(%0, %0) : int8[2]
    output "y" = %1)"));
}

TEST(Graph, ACopyFindsItsTwinAndFollowsItsOperandsTypes) {
  Graph source;
  const Value negated = source.add(kToyNeg, {source.add_input("x", {Dtype::Int8, {2}})});
  Graph graph;
  Values chain{graph.add_input("x", {Dtype::Int8, {2}})};
  for (int i = 0; i < 100; ++i) chain.push_back(graph.add_like(negated, {chain.back()}));
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(graph.add(kToyNeg, {chain[i]}), chain[i + 1]);
    EXPECT_EQ(graph.add_like(negated, {chain[i]}), chain[i + 1]);
  }
  const Value other = graph.add_input("y", {Dtype::Int16, {3}});
  EXPECT_EQ(graph.add_like(negated, {other}).type(), other.type());
}

TEST(Graph, AnInferenceErrorNamesOperatorAndOrigin) {
  Graph graph;
  const Value x = graph.add_input("x", {Dtype::Int8, {2}});
  const Value y = graph.add_input("y", {Dtype::Int8, {3}});
  const OriginScope scope(graph, Origin{"add_1", "head", "model.py", 7});
  EXPECT_TRUE(fails_with(ErrorKind::Internal,
                         {"toy.add: types differ", "add_1 in head (model.py:7)"},
                         [&] { graph.add(kToyAdd, {x, y}); }));
}

TEST(Verify, RefusesAnOperatorOfAnotherStage) {
  const Graph graph = toy("input %x: int8[2]\n%0 = toy.neg(%x)\noutput y = %0");
  EXPECT_NO_THROW(verify(graph, {"toy"}));
  EXPECT_TRUE(fails_with(ErrorKind::Internal, {"toy.neg"}, [&] { verify(graph, {"tosa"}); }));
}

TEST(Rewrite, RunsToAFixedPoint) {
  const Rewrite cancel{"negations cancel", &kToyNeg, [](Value node, const Uses&) {
                         return node.operand(0).is(kToyNeg) ? node.operand(0).operand(0) : Value{};
                       }};
  const Graph graph = toy(R"(
    input %x: int8[2]
    %0 = toy.neg(%x)
    %1 = toy.neg(%0)
    %2 = toy.neg(%1)
    output "y" = %2)");
  EXPECT_TRUE(prints_as(rewrite(graph, {&cancel, 1}), R"(
    input %x: int8[2]
    %0 = toy.neg(%x) : int8[2]
    output "y" = %0)"));
}

TEST(Rewrite, NamesARewriteThatNeverSettles) {
  const Rewrite swap{"adds commute", &kToyAdd, [](Value node, const Uses&) {
                       return node.graph().add(kToyAdd, {node.operand(1), node.operand(0)});
                     }};
  const Graph graph =
      toy("input %x: int8[2]\ninput %y: int8[2]\n%0 = toy.add(%x, %y)\noutput z = %0");
  EXPECT_TRUE(
      fails_with(ErrorKind::Internal, {"adds commute"}, [&] { rewrite(graph, {&swap, 1}); }));
}

}  // namespace
}  // namespace paddock::ir
