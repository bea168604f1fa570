#include "report/headline.h"

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

namespace paddock::reports {
namespace {

v1::Verdict verdict_on(const std::string& text) {
  v1::Report report;
  report.set_outcome(v1::Report::SUCCEEDED);
  EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(text, &report)) << text;
  return verdict_of(report);
}

TEST(Headline, OfAPteSaysThatNothingCheckedItsOutputs) {
  EXPECT_EQ(verdict_on("execution { driver: 'fvp' calls: 1 }").headline(),
            "PASS (with caveats): ran on Arm's FVP, outputs not checked");
}

TEST(Headline, ListsEachCheckWithItsData) {
  const v1::Verdict verdict = verdict_on(R"(
      execution { driver: 'qemu' calls: 1000 target_calls: 4 }  output_check { passed: true }
      compiler_check { passed: true calls: 2 }
      accuracy { reference: EXPECTED data: 'inputs' calls: 1000
                 outputs { sqnr_db: 31 worst_channel { sqnr_db: 22 } } outputs { sqnr_db: 200 } })");
  EXPECT_EQ(verdict.status(), v1::Verdict::PASSED);
  EXPECT_EQ(std::vector(verdict.checked().begin(), verdict.checked().end()),
            (std::vector<std::string>{
                "The outputs on QEMU match the host evaluator's, in the first 4 of 1,000 calls.",
                "The compiled program matches the model as it was imported, in 2 calls.",
                "Accuracy against the expected outputs, on 1,000 calls of your inputs: 31.0 dB; "
                "worst channel 22.0 dB."}));
}

TEST(Headline, SaysThatABudgetHoldsForOnePathAlone) {
  const std::string run =
      "execution { driver: 'qemu' calls: 1 }  output_check { passed: true }"
      "profile { layers { runs: 1 } layers { runs: 0 } }";
  EXPECT_EQ(verdict_on(run + "budgets { name: 'slow' }").status(), v1::Verdict::PASSED);
  EXPECT_EQ(verdict_on(run + "budgets { name: 'cycles' }").headline(),
            "PASS (with caveats): ran on QEMU, outputs checked; timed on one path");
}

TEST(Headline, OfAFailureClaimsNoCheckThatFailed) {
  const v1::Verdict verdict = verdict_on(R"(
      outcome: FAILED  failure { kind: OUTPUT_MISMATCH }
      execution { driver: 'qemu' calls: 1 }  output_check {}  compiler_check { calls: 1 }
      accuracy { outputs { shortfall: 'is wrong' } })");
  EXPECT_EQ(verdict.headline(), "FAIL: the outputs are wrong");
  EXPECT_TRUE(verdict.checked().empty());
}

}  // namespace
}  // namespace paddock::reports
