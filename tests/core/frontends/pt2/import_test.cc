#include <set>

#include "core/frontends/onnx/operators/manual.h"
#include "core/frontends/pt2/expression.h"
#include "core/frontends/pt2/frontend.h"
#include "core/frontends/pt2/provenance.h"
#include "core/frontends/tflite/manual.h"
#include "core/pipeline/compile.h"
#include "core/pipeline/registry.h"
#include "core/pipeline/target_calls.h"
#include "core/support/file.h"
#include "core/transforms/decompose/operators.h"
#include "tests/core/frontends/pt2/export_builder.h"
#include "tests/support/expectations.h"
#include "tests/support/zip.h"

namespace paddock::pt2 {
namespace {

using ir::Dtype;
using ir::Tensor;
using test::fails_with;
using B = test::ExportBuilder;
using Reals = std::vector<double>;

Tensor floats(const ir::Shape& shape, const Reals& values) {
  return Tensor::from_reals(Dtype::Float32, shape, values);
}

Tensor run_export(const B& builder, const Arrays& inputs) {
  const Compilation compilation =
      compile(builder.build(), {.target = find_target("cortex-m55"), .will_run = true}, {inputs});
  if (inputs.empty()) return target_calls_of(compilation).expected.at(0).at(0);
  return open_npz(compilation.outputs.value()).at(0).whole();
}

testing::AssertionResult is_refused(ByteView file,
                                    std::initializer_list<std::string_view> phrases) {
  return fails_with(ErrorKind::BadInput, phrases, [&] { frontend_for(file).import(file, {}); });
}

B embedding_of_four_rows() {
  return B()
      .buffer("table", floats({4, 1}, {10, 11, 12, 13}))
      .input("ids", {.shape = {64}, .dtype = Dtype::Int64})
      .node("y", {{64, 1}}, "embedding.default",
            {{"weight", B::tensor("table")}, {"indices", B::tensor("ids")}})
      .output("y");
}

B relu_of_even_length() {
  const B::Meta meta{.shape = {6}, .first_size = "Mul(Integer(2), Symbol('s0', positive=True))"};
  return B()
      .input("x", meta)
      .node("y", meta, "relu.default", {{"self", B::tensor("x")}})
      .output("y");
}

TEST(Import, AWriteThroughAChainOfViewsReachesTheBaseAndItsOtherViews) {
  const B model =
      B().input("x", {{2, 3}})
          .node("row", {{3}, {1}, 3}, "select.int",
                {{"self", B::tensor("x")}, {"dim", B::integer(0)}, {"index", B::integer(1)}})
          .node("t", {{3, 2}, {1, 3}}, "t.default", {{"self", B::tensor("x")}})
          .node("ends", {{2, 2}, {2, 3}}, "slice.Tensor",
                {{"self", B::tensor("t")}, {"step", B::integer(2)}})
          .node("unused", {{2, 2}, {2, 3}}, "neg_.default", {{"self", B::tensor("ends")}})
          .output("row");
  EXPECT_EQ(run_export(model, {{"x", floats({2, 3}, {1, 2, 3, 4, 5, 6})}}).reals(),
            (Reals{-4, 5, -6}));
}

TEST(Import, AReshapeIsAViewOnlyWhereItsStridesSaySo) {
  const auto after_write = [](const ir::Ints& strides) {
    const B model = B().input("x", {{2, 2}, strides})
                        .node("flat", {{4}}, "reshape.default",
                              {{"self", B::tensor("x")}, {"shape", B::ints({4})}})
                        .node("zeroed", {{4}}, "zero_.default", {{"self", B::tensor("flat")}})
                        .output("x");
    return run_export(model, {{"x", floats({2, 2}, {1, 2, 3, 4})}}).reals();
  };
  EXPECT_EQ(after_write({2, 1}), (Reals{0, 0, 0, 0}));
  EXPECT_EQ(after_write({1, 2}), (Reals{1, 2, 3, 4}));
}

TEST(Import, AWrittenBufferIsStateThatStartsAtItsSavedValue) {
  const B model = B().buffer("total", floats({1}, {100}))
                      .input("x", {{1}})
                      .node("sum", {{1}}, "add_.Tensor",
                            {{"self", B::tensor("total")}, {"other", B::tensor("x")}})
                      .output("sum");
  const Tensor totals = run_export(model, {{"input_0", floats({3, 1}, {1, 2, 3})}});
  EXPECT_EQ(totals, floats({3, 1}, {101, 103, 106}));
}

TEST(Import, ChannelsLastStaysOnInputsAndOutputsWhileArraysAreLogical) {
  const B::Meta meta{{1, 2, 1, 2}, {4, 1, 4, 2}};
  const B model =
      B().input("x", meta).node("y", meta, "neg.default", {{"self", B::tensor("x")}}).output("y");
  EXPECT_EQ(kFrontend.import(model.build(), {}).signature.outputs[0].dim_order,
            (ir::Ints{0, 2, 3, 1}));
  EXPECT_EQ(run_export(model, {{"x", floats({1, 2, 1, 2}, {1, 2, 3, 4})}}),
            floats({1, 2, 1, 2}, {-1, -2, -3, -4}));
}

TEST(Import, SeededIndicesCoverTheirRangeAndGivenOnesAreChecked) {
  const Reals rows = run_export(embedding_of_four_rows(), {}).reals();
  EXPECT_EQ(std::set(rows.begin(), rows.end()), (std::set<double>{10, 11, 12, 13}));
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"outside 0..3", "y in head (net.py:1)"}, [] {
    run_export(embedding_of_four_rows(), {{"ids", Tensor::filled(Dtype::Int64, {64}, 4)}});
  }));
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"ids", "does not fit in int32"}, [] {
    run_export(embedding_of_four_rows(), {{"ids", Tensor::filled(Dtype::Int64, {64}, 0x1p32)}});
  }));
}

TEST(Import, Int64ArithmeticBeyondInt32IsRefusedNotWrapped) {
  const B::Meta meta{.shape = {1}, .dtype = Dtype::Int64};
  const B model =
      B().input("x", meta)
          .node("y", meta, "mul.Tensor", {{"self", B::tensor("x")}, {"other", B::tensor("x")}})
          .output("y");
  const auto square = [&](double x) {
    return run_export(model, {{"x", Tensor::filled(Dtype::Int64, {1}, x)}}).int_at(0);
  };
  EXPECT_EQ(square(40'000), 1'600'000'000);
  EXPECT_TRUE(
      fails_with(ErrorKind::BadInput, {"beyond int32", "y in head"}, [&] { square(50'000); }));
}

TEST(Import, AQuotientOfItemsIsExactWhereItIsRounded) {
  const auto floors_of = [](const std::string& division) {
    B model;
    model.input("x", {{1}});
    model.number("item", "torch.ops.aten.item.default", {{"self", B::tensor("x")}});
    model.number("divided", division, {{"a", B::symbol("item")}, {"b", B::integer(41)}});
    model.number("whole", "math.floor", {{"a", B::symbol("divided")}});
    model.node("y", {{1}}, "full.default",
               {{"size", B::ints({1})}, {"fill_value", B::symbol("whole")}});
    return run_export(model.output("y"), {{"x", floats({3, 1}, {41, 40, -1})}}).reals();
  };
  EXPECT_EQ(floors_of("_operator.truediv"), (Reals{1, 0, -1}));
  EXPECT_EQ(floors_of("_operator.floordiv"), (Reals{1, 0, -1}));
  EXPECT_EQ(floors_of("_operator.mod"), (Reals{0, 40, 40}));
}

TEST(Import, InputsMustMatchByKeyShapeAndKind) {
  const auto refuses = [](const Arrays& inputs, std::string_view phrase) {
    return fails_with(ErrorKind::BadInput, {phrase},
                      [&] { run_export(embedding_of_four_rows(), inputs); });
  };
  const Tensor ids = Tensor::filled(Dtype::Int32, {64}, 1);
  EXPECT_EQ(run_export(embedding_of_four_rows(), {{"arr_0", ids}}),
            Tensor::filled(Dtype::Float32, {64, 1}, 11));
  EXPECT_TRUE(refuses({{"tokens", ids}}, "input_0 (ids)"));
  EXPECT_TRUE(refuses({{"ids", ids}, {"input_1", ids}}, "a spare array input_1"));
  EXPECT_TRUE(refuses({{"ids", ids.reshaped({8, 8})}}, "ids has shape [64]"));
  EXPECT_TRUE(
      refuses({{"ids", ids.converted(Dtype::Float32)}}, "is float32, but the model takes int64"));
}

TEST(Import, DynamicDimensionsNeedASizeThatTheExportAllows) {
  const Bytes file = relu_of_even_length().guard("L['x'].size()[0] != 4").build();
  const auto with_size = [&](std::int64_t size) {
    return kFrontend.import(file, {.shapes = {{"input_0", {size}}}});
  };
  EXPECT_EQ(with_size(10).signature.outputs[0].type.shape, (ir::Shape{10}));
  EXPECT_TRUE(is_refused(file, {"dimension 0 of the input x is dynamic", "[option shape=x="}));
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"has shape [7]"}, [&] { with_size(7); }));
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"valid only if", "!= 4"}, [&] { with_size(4); }));
}

TEST(Import, RefusesUnknownOperatorsAndArgumentsByName) {
  const auto refuses = [](const std::string& op, const B::Arguments& arguments,
                          std::string_view phrase) {
    const Bytes file = B().input("x", {{2}}).node("y", {{2}}, op, arguments).output("y").build();
    return fails_with(ErrorKind::Unsupported, {phrase, "y in head (net.py:1)"},
                      [&] { frontend_for(file).import(file, {}); });
  };
  EXPECT_TRUE(refuses("digamma.default", {{"self", B::tensor("x")}}, "aten.digamma.default"));
  EXPECT_TRUE(refuses("relu.default", {{"self", B::tensor("x")}, {"leak", B::integer(1)}},
                      "argument leak"));
}

TEST(Import, ListsEveryRefusalInOneMessage) {
  const Bytes file =
      B().input("x", {{2}})
          .node("a", {{2}}, "digamma.default", {{"self", B::tensor("x")}})
          .node("b", {{2}}, "relu.default", {{"self", B::tensor("a")}, {"leak", B::integer(1)}})
          .node("c", {{2}}, "tanh.default", {{"self", B::tensor("b")}})
          .node("d", {{2}}, "digamma.default", {{"self", B::tensor("c")}})
          .output("d")
          .build();
  EXPECT_TRUE(fails_with(ErrorKind::Unsupported,
                         {"aten.digamma.default at a in head (net.py:1), d in head (net.py:4)",
                          "aten.relu.default at b in head (net.py:2)", "argument leak"},
                         [&] { frontend_for(file).import(file, {}); }));
}

TEST(Import, SaysWhatAFileIsInstead) {
  const Bytes whole = relu_of_even_length().build();
  EXPECT_TRUE(is_refused({}, {"empty", ".pt2, .tflite"}));
  EXPECT_TRUE(is_refused(std::span(whole).first(whole.size() / 2), {"truncated"}));
  EXPECT_TRUE(is_refused(bytes_of("\x08\x09\x12\x07pytorch"), {"ONNX"}));
  EXPECT_TRUE(
      is_refused(test::write_zip({{"net/data.pkl", bytes_of("\x80")}}), {"torch.save checkpoint"}));
  EXPECT_TRUE(is_refused(
      test::write_zip({{"m/models/model.json", bytes_of(std::string(1 << 20, '['))}}), {"nested"}));
  EXPECT_TRUE(is_refused(test::write_zip({{"m/models/model.json", bytes_of("{}")}}), {"damaged"}));
}

TEST(Expression, FollowsPythonAndSympy) {
  const Bindings bindings{{"s0", 7}, {"batch_image.size()[1]", 3}};
  EXPECT_EQ(evaluate_expression(
                "FloorDiv(Add(Symbol('s0', integer=True), Integer(-10)), Integer(2))", bindings),
            -2);
  EXPECT_EQ(evaluate_expression("(-1) + 2*s0 % 4 - L['batch']['image'].size()[1]", bindings), -2);
  EXPECT_EQ(evaluate_expression("9 > s0 > 5 and not max(1, s0) == 1", bindings), 1);
  EXPECT_EQ(evaluate_expression("1 < s0 < 5", bindings), 0);
  for (const char* text : {"s1", "s0 / 2", "s0 // 0", "2 ** 64", "math.floor(s0)", "(s0"}) {
    EXPECT_EQ(evaluate_expression(text, bindings), std::nullopt) << text;
  }
}

TEST(Provenance, PicksTheInnermostFrameOfTheUsersOwnCode) {
  const ir::Origin origin =
      origin_from("a,,Net;b[slice(None, 2, None)],body.slice(None, 2, None).0,Conv2d",
                  R"(File "train.py", line 3, in forward
File "C:\work\blocks.py", line 41, in forward
File "/venv/lib/site-packages/timm/layers.py", line 5, in forward
File "/venv/lib/site-packages/torch/nn/modules/conv.py", line 385, in forward)");
  EXPECT_EQ(origin, (ir::Origin{"", "body.slice(None, 2, None).0", "C:/work/blocks.py", 41}));
}

TEST(Operators, TheManualIsCurrent) {
  EXPECT_EQ(text_of(read_file("docs/operators.md")),
            aten::operator_manual() + tflite::operator_manual() + onnx::operator_manual())
      << "Run build/bin/paddock-opt --operators > docs/operators.md";
}

}  // namespace
}  // namespace paddock::pt2
