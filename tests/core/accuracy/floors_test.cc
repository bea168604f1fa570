#include "core/accuracy/floors.h"

#include <array>

#include <gtest/gtest.h>

#include "tests/core/accuracy/signals.h"

namespace paddock::accuracy {
namespace {

using ir::Dtype;

enum class Outcome : std::uint8_t { Passes, InDoubt, Fails };
using enum Outcome;

constexpr Standard kFloat{.arithmetic = Arithmetic::Float, .against_expected = true};

Outcome outcome_of(const OutputComparison& output, const Standard& standard = {}) {
  const Judgement judgement = judge(output, standard);
  return !judgement.shortfall.empty() ? Fails : judgement.doubt.empty() ? Passes : InDoubt;
}

double logistic(double logit) { return 1 / (1 + std::exp(-logit)); }

class Judging : public testing::Test, public Signals {
 protected:
  OutputComparison image_at(double sqnr_db) {
    return compared({1, 4, 16, 16}, 1, [&](auto) { return normal(); }, noisy(sqnr_db));
  }

  // Like a trained network's logits, each call has a clear winner.
  OutputComparison classifier_at(double sqnr_db, double lead) {
    constexpr std::int64_t kClasses = 1000;
    std::int64_t call = 0;
    const auto logit = [&](std::int64_t at) {
      call += at == 0 ? 1 : 0;
      return at == call % 11 ? normal(lead, 0.7) : normal();
    };
    return compared({1, kClasses}, 44, logit, noisy(sqnr_db));
  }

  OutputComparison weather(int calls, double step) {
    constexpr std::array kMeans{101'325.0, 21.0, 0.4, 600.0};
    constexpr std::array kDeviations{200.0, 1.0, 0.03, 40.0};
    return compared(
        {1, 4}, calls, [&](auto at) { return normal(kMeans.at(at), kDeviations.at(at)); },
        rounded_to(step));
  }

  // Beside three channels of standard normal values, rounded to 8 bits.
  Outcome fourth_channel(const std::function<double()>& draw) {
    return outcome_of(compared(
        {1, 4}, 200, [&](auto at) { return at == 3 ? draw() : normal(); }, rounded_to(0.03)));
  }

  OutputComparison indices(int count, int wrong) {
    int seen = 0;
    return compared(
        {count}, 1, [](auto at) { return at % 10; },
        [&](double index) { return seen++ < wrong ? 9 - index : index; }, Dtype::Int64);
  }
};

TEST_F(Judging, FloorsDependOnTheArithmetic) {
  EXPECT_EQ(outcome_of(image_at(25)), Passes);
  EXPECT_EQ(outcome_of(image_at(12)), InDoubt);
  EXPECT_EQ(outcome_of(image_at(5)), Fails);
  EXPECT_EQ(outcome_of(image_at(55), kFloat), Passes);
  EXPECT_EQ(outcome_of(image_at(35), kFloat), Fails);
  EXPECT_EQ(judge(image_at(25), {}).floor_db, 8);
}

TEST_F(Judging, TheUsersFloorReplacesTheDefault) {
  EXPECT_EQ(outcome_of(image_at(25), {.min_sqnr_db = 30}), Fails);
  EXPECT_EQ(outcome_of(image_at(12), {.min_sqnr_db = 10}), Passes);
  EXPECT_EQ(outcome_of(image_at(5), {.min_sqnr_db = 0}), InDoubt);
  EXPECT_EQ(outcome_of(weather(8, 8), {.min_sqnr_db = 30}), Fails);
  EXPECT_EQ(outcome_of(weather(8, 8), {.min_sqnr_db = -kExactDb}), InDoubt);
}

TEST_F(Judging, AClassifierGoesByItsAnswers) {
  EXPECT_EQ(outcome_of(classifier_at(11, 5)), Passes);
  EXPECT_EQ(outcome_of(classifier_at(1.3, 5)), Fails);

  // Its scores differ by less than the noise.
  const auto flat = compared({1, 50}, 44, [&](auto) { return normal(1, 0.1); }, noisy(14));
  EXPECT_TRUE(judge(flat, {}).shortfall.contains("top-1 answers"));
}

TEST_F(Judging, AColumnIsLostBesideLargeNeighbours) {
  const OutputComparison output = weather(8, 8);
  EXPECT_GT(output.whole().sqnr_db(), 80);
  EXPECT_TRUE(judge(output, {}).shortfall.contains("index 2 of axis 1, which is 0 where"));
  EXPECT_EQ(outcome_of(weather(1, 8)), InDoubt);
  EXPECT_EQ(outcome_of(weather(8, 0.01)), Passes);
  EXPECT_EQ(outcome_of(weather(1, 0.01)), Passes);
  EXPECT_EQ(fourth_channel([&] { return normal(0, 0.003); }), Fails);
  EXPECT_EQ(fourth_channel([&] { return normal(0.01, 0.001); }), Fails);
}

TEST_F(Judging, VariationIsLostUnderALargeMean) {
  const auto pressure = [&](auto) { return normal(101'325, 100); };
  EXPECT_EQ(outcome_of(compared({1, 1}, 16, pressure, rounded_to(800))), Fails);
  EXPECT_EQ(outcome_of(compared({}, 16, pressure, rounded_to(4))), Passes);
}

TEST_F(Judging, AnyAxisMayHoldTheChannels) {
  const ir::Shape shape{5, 6, 7};
  for (const std::int64_t axis : {0, 1, 2}) {
    const std::int64_t stride = ir::contiguous_strides(shape)[axis];
    const auto box_or_score = [&](std::int64_t at) {
      return logistic(normal()) * (at / stride % shape[axis] == 4 ? 1 : 320);
    };
    const OutputComparison output = compared(shape, 2, box_or_score, rounded_to(1.25));
    EXPECT_EQ(outcome_of(output), Fails);
    EXPECT_EQ(output.worst_channel()->axis, axis);
    EXPECT_EQ(output.worst_channel()->index, 4);
  }
}

TEST_F(Judging, AChannelMayRightlyBeConstantOrNearZero) {
  EXPECT_EQ(fourth_channel([] { return 0.0; }), Passes);
  EXPECT_EQ(fourth_channel([] { return 0.01; }), Passes);
  EXPECT_EQ(fourth_channel([&] { return normal(2.5, 1e-7); }), Passes);
  EXPECT_EQ(fourth_channel([&] { return normal(0, 1e-6); }), Passes);
  EXPECT_EQ(fourth_channel([&] { return std::max(normal(-0.02, 0.01), 0.0); }), Passes);
  EXPECT_EQ(fourth_channel([&] { return logistic(normal(-9, 1.5)); }), Passes);
}

TEST_F(Judging, RareClassesMayRoundToZero) {
  double first = 0;
  const auto softmax = [&](std::int64_t at) {
    if (at == 0) first = logistic(normal(0, 3)) * 0.992;
    return at == 0 ? first : at == 1 ? 0.992 - first : normal(0.001, 0.0001);
  };
  EXPECT_EQ(outcome_of(compared({1, 10}, 100, softmax, rounded_to(1.0 / 256))), Passes);

  const auto silence = [&](auto) { return logistic(normal(-8)); };
  EXPECT_EQ(outcome_of(compared({1, 1}, 10, silence, rounded_to(1.0 / 256))), InDoubt);
}

TEST_F(Judging, FewCallsOfManyClassesRaiseNoAlarm) {
  const auto logit = [&](auto) { return normal(); };
  for (const int calls : {1, 2, 3, 8}) {
    for (int trial = 0; trial < 10; ++trial) {
      EXPECT_EQ(outcome_of(compared({1, 10}, calls, logit, noisy(30))), Passes);
      EXPECT_EQ(outcome_of(compared({1, 1000}, calls, logit, noisy(22))), Passes);
    }
  }
}

TEST_F(Judging, ScoresThatBarelyDependOnTheInputAreOnlyInDoubt) {
  const auto untrained = [&](std::int64_t at) { return normal(at % 2 == 0 ? 1 : -1, 0.05); };
  EXPECT_EQ(outcome_of(compared({1, 10}, 1000, untrained, noisy(26))), InDoubt);
}

TEST_F(Judging, IndicesMustBeEqual) {
  EXPECT_EQ(outcome_of(indices(100, 5)), Passes);
  EXPECT_EQ(outcome_of(indices(100, 30)), InDoubt);
  EXPECT_EQ(outcome_of(indices(100, 60)), Fails);
  EXPECT_EQ(outcome_of(indices(100, 5), kFloat), Fails);
  EXPECT_EQ(outcome_of(indices(2, 2)), InDoubt);
  EXPECT_EQ(outcome_of(indices(2, 2), {.against_expected = true}), Fails);
  EXPECT_FALSE(judge(indices(100, 0), {}).floor_db);
}

TEST_F(Judging, AgainstAnEstimateOnlyRuinFails) {
  EXPECT_EQ(outcome_of(image_at(5), {.against_estimate = true}), InDoubt);
  EXPECT_EQ(outcome_of(image_at(0), {.against_estimate = true}), Fails);
}

TEST_F(Judging, AnOffsetMakesNoWrongIndexRight) {
  const auto id = [](std::int64_t at) { return 1000 + at % 10; };
  EXPECT_EQ(outcome_of(compared({100}, 1, id, [](auto) { return 1000; }, Dtype::Int64)), Fails);
}

TEST_F(Judging, AColumnOfIntegersIsJudgedByItself) {
  const auto boxes = [&](std::int64_t at) {
    return std::round(at == 3 ? normal(0, 3) : normal(0, 1e5));
  };
  const auto loses_small = [](double value) { return std::abs(value) < 20 ? 0 : value; };
  EXPECT_EQ(outcome_of(compared({4}, 40, boxes, loses_small, Dtype::Int32), kFloat), Fails);
}

TEST_F(Judging, AMaskDoesNotHideTheValuesBesideIt) {
  const auto logit = [&](auto) { return normal() > 0 ? -1e4 : normal(); };
  EXPECT_EQ(outcome_of(compared({1, 12}, 32, logit, rounded_to(40))), Fails);
  EXPECT_EQ(outcome_of(compared({1, 12}, 32, logit, rounded_to(0.02))), Passes);
}

TEST_F(Judging, RoundingErrorsBesideALargeValueNeedNotBeKept) {
  const auto cepstrum = [&](auto) { return normal() > 1 ? -480 : 1e-5 * normal(); };
  EXPECT_EQ(compared({1, 12}, 32, cepstrum, rounded_to(0.02)).unmasked().count(), 0);
}

TEST_F(Judging, ASparseMaskMustKeepWhatIsTrue) {
  const auto sparse = [](std::int64_t at) { return at % 50 == 0 ? 1 : 0; };
  EXPECT_EQ(
      outcome_of(compared({1, 20, 20}, 1, sparse, [](auto) { return 0; }, Dtype::Bool)), Fails);
}

}  // namespace
}  // namespace paddock::accuracy
