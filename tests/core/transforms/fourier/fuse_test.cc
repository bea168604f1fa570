#include <algorithm>
#include <functional>
#include <string>

#include <gtest/gtest.h>

#include "core/ir/custom/fourier.h"
#include "core/transforms/decompose/complex.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/fourier.h"
#include "core/transforms/decompose/slices.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/fourier/fourier.h"
#include "tests/core/transforms/fourier/signals.h"

namespace paddock::aten {
namespace {

Value weights_beside(Value x, const Shape& shape, double least = 0) {
  return x.graph().constant(test::uniform_noise(shape, least, 1));
}

// As torch.stft: [2, 9 bins, 7 frames, 2].
Value spectra_of(Value x) {
  return transpose(rfft(unfold(x, 1, 12, 5) * weights_beside(x, {12}), 16), 1, 2);
}

Value banded(Value x, double least = 0) {
  return linear(transpose(x, 1, 2), weights_beside(x, {4, x.dim(1)}, least));
}

// The operators that compute, once a formula of [2, 44] is fused. Its results must be the same.
std::string fused(const std::function<Value(Value)>& formula, bool for_integers = false) {
  const ir::Tensor x = test::uniform_noise({2, 44});
  ir::Graph before;
  before.add_output("y", formula(before.add_input("x", x.type())));
  ir::Graph after = fourier::fuse(fold::fold(before));
  if (for_integers) after = fourier::fuse_log1p(after);
  EXPECT_GT(test::agreement_db(test::output_for(before, x), test::output_for(after, x)), 110);
  std::string names;
  for (const Value node : after.nodes()) {
    if (!node.operands().empty() && !is_view_step(node))
      names += (names.empty() ? "" : " ") + std::string(node.op().name);
  }
  return names;
}

TEST(FuseTransforms, FramesAWindowPaddingAndAScale) {
  EXPECT_EQ(fused([](Value x) { return spectra_of(x) * 0.25; }), "custom.stft");
  EXPECT_EQ(fused([](Value x) { return rfft(pad(unfold(x, 1, 9, 30), 2, 0, 6), 15); }),
            "custom.stft");
}

TEST(FuseTransforms, FramesThatAreMadeOfBlocks) {
  Ints blocks;
  for (std::int64_t first = 1; first < 20; ++first)
    blocks.insert(blocks.end(), {first, first + 1, first + 2});
  const auto formula = [&](Value x) {
    return rfft(view(take(view(x, {2, 22, 2}), 1, blocks), {2, -1, 6}), 8);
  };
  EXPECT_EQ(fused(formula), "custom.stft");
  blocks.back() = 0;
  EXPECT_EQ(fused(formula), "aten.index_select custom.stft");
}

TEST(FuseTransforms, RootsWithAnEpsilon) {
  const auto powers = [](Value x) { return pow(magnitude(spectra_of(x)), 2); };
  EXPECT_EQ(fused([&](Value x) { return log(banded(sqrt(powers(x) + 0.5) * 3) * 2); }),
            "custom.spectrogram");
  EXPECT_EQ(fused([&](Value x) { return log(sqrt(clamp(powers(x), 0.5, kInfinity))); }),
            "custom.spectrogram");
  EXPECT_EQ(fused([&](Value x) { return pow(sqrt(powers(x) + 0.5), 2); }),
            "custom.spectrogram aten.mul");
}

TEST(FuseTransforms, EverySpellingOfAPower) {
  const std::vector<std::function<Value(Value)>> spellings{
      [](Value z) { return magnitude(z); }, [](Value z) { return pow(magnitude(z), 2) * 3; },
      [](Value z) { return sum(z * z, {-1}); },
      [](Value z) { return imaginary_part(z * z) + real_part(z * z); },
      [](Value z) { return magnitude(narrow(z, 2, 1, 3, 2)); }};
  for (const auto& power : spellings)
    EXPECT_EQ(fused([&](Value x) { return power(spectra_of(x)); }), "custom.spectrogram");
}

TEST(FuseTransforms, BanksAndLogarithms) {
  const std::vector<std::function<Value(Value)>> spellings{
      [](Value sizes) { return log(banded(sizes * sizes) + 1e-3); },
      [](Value sizes) { return log(clamp(transpose(banded(sizes), 1, 2) * 2, 3, kInfinity)); },
      [](Value sizes) { return log(maximum(sizes + 1, 2)); },
      [](Value sizes) { return banded(narrow(narrow(sizes, 1, 1, 4, 2), 0, 1, 1)); },
      [](Value sizes) { return log(matmul(weights_beside(sizes, {4, 9}), sizes)); }};
  for (const auto& spelling : spellings) {
    EXPECT_EQ(fused([&](Value x) { return spelling(magnitude(spectra_of(x))); }),
              "custom.spectrogram");
  }
}

TEST(FuseTransforms, Log1pOnlyForIntegers) {
  const auto formula = [](Value x) { return log1p(magnitude(spectra_of(x))); };
  EXPECT_EQ(fused(formula, true), "custom.spectrogram");
  const std::string in_float = fused(formula);
  EXPECT_TRUE(in_float.ends_with("aten.where"));
  EXPECT_EQ(in_float.rfind("custom.spectrogram"), 0U);
}

TEST(FuseTransforms, WhatOnlyLooksAlikeStays) {
  EXPECT_EQ(fused([](Value x) { return banded(magnitude(spectra_of(x)), -1); }),
            "custom.spectrogram aten.linear");
  // This layer mixes frames.
  EXPECT_EQ(fused([](Value x) { return banded(transpose(magnitude(spectra_of(x)), 1, 2)); }),
            "custom.spectrogram aten.linear");
  // These parts are of different frames.
  EXPECT_EQ(fused([](Value x) {
              const Value re = real_part(narrow(spectra_of(x), 2, 0, 1));
              const Value im = imaginary_part(narrow(spectra_of(x), 2, 1, 1));
              const Value first = re * re;
              return first + im * im;
            }),
            "custom.stft aten.mul aten.mul aten.add");
  EXPECT_EQ(fused([](Value x) { return rfft(x * weights_beside(x, {2, 1}), 44); }),
            "aten.mul custom.stft");
  EXPECT_EQ(fused([](Value x) { return rfft(pad(x, 1, 2, 2), 48); }),
            "aten.constant_pad_nd custom.stft");
}

}  // namespace
}  // namespace paddock::aten
