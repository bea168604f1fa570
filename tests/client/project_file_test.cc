#include "client/cli/project_file.h"

#include <filesystem>

#include <gtest/gtest.h>
#include <unistd.h>

#include "client/cli/completion.h"
#include "core/support/file.h"
#include "tests/support/expectations.h"

namespace paddock::cli {
namespace {

constexpr std::string_view kProject = R"(
baseline = "main"
budget = { cycles = "2M", slow = 4096 }

[targets.cortex-m55]
[targets.cortex-m4]
budget.cycles = "9M"

[models.wake]
file = "models/wake.pt2"
calibration = "random"
no-cache = true
shape = { x = [1, 3, 8] }
place = { "z.*" = "slow2", "a.*" = "fast" }
budget.slow = "8KiB"

[models.wake.targets.cortex-m4]
command = "compile"
no-cache = false

[models.doorbell]
file = "/absolute/bell.pt2"
targets = "portable"
baseline = "baselines/{model}.json"
min-sqnr = 30.5
)";

class ProjectFile : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::vector<JobFlags> read(std::string_view text, const ProjectChoice& choice = {}) const {
    write_file(folder + "/paddock.toml", bytes_of(text));
    return read_project_file(folder + "/paddock.toml", choice);
  }

  const std::string folder = testing::TempDir() + "project-" + std::to_string(getpid());
};

TEST_F(ProjectFile, TheParticularOverridesTheGeneral) {
  const std::vector<JobFlags> jobs = read(kProject);
  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_EQ(jobs[0].model_name, "wake");
  EXPECT_EQ(jobs[0].values("target"), Words{"cortex-m55"});
  EXPECT_EQ(jobs[0].values("budget"), (Words{"cycles=2M", "slow=8KiB"}));
  EXPECT_EQ(jobs[0].values("shape"), Words{"x=1,3,8"});
  EXPECT_EQ(jobs[0].values("place"), (Words{"z.*=slow2", "a.*=fast"}));
  EXPECT_TRUE(jobs[0].run && jobs[0].has("no-cache"));

  EXPECT_EQ(jobs[1].values("target"), Words{"cortex-m4"});
  EXPECT_EQ(jobs[1].values("budget"), (Words{"cycles=9M", "slow=8KiB"}));
  EXPECT_FALSE(jobs[1].run || jobs[1].has("no-cache"));

  EXPECT_EQ(jobs[2].values("target"), Words{"portable"});
  EXPECT_EQ(jobs[2].values("budget"), (Words{"cycles=2M", "slow=4096"}));
  EXPECT_EQ(jobs[2].value("min-sqnr"), "30.5");
}

TEST_F(ProjectFile, OnlyPathsAreRelativeToIt) {
  const std::vector<JobFlags> jobs = read(kProject);
  EXPECT_EQ(jobs[0].model, folder + "/models/wake.pt2");
  EXPECT_EQ(jobs[0].value("calibration"), "random");
  EXPECT_EQ(jobs[0].value("baseline"), "main");
  EXPECT_EQ(jobs[2].model, "/absolute/bell.pt2");
  EXPECT_EQ(jobs[2].value("baseline"), folder + "/baselines/{model}.json");
}

TEST_F(ProjectFile, TheCommandLineChoosesAndOverrides) {
  const std::vector<JobFlags> jobs = read(
      kProject,
      {{"wake"},
       {.options = {{"target", {"cortex-m4"}}, {"budget", {"slow=1"}}, {"baseline", {"dev"}}}}});
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(jobs[0].values("budget"), (Words{"cycles=9M", "slow=1"}));
  EXPECT_EQ(jobs[0].value("baseline"), "dev");
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"Did you mean wake?"},
                               [&] { read(kProject, {{"woke"}}); }));
}

TEST_F(ProjectFile, AKeyGoesToTheJobsThatCanUseIt) {
  write_file(folder + "/npu.json", bytes_of(R"({"name": "npu", "extends": "ethos-u55-128"})"));
  constexpr std::string_view kMixed = R"(
    targets = ["npu", "cortex-m4"]
    target-file = "npu.json"
    memory-mode = "Sram_Only"
    models.kws.file = "kws.pt2")";
  const std::vector<JobFlags> jobs = read(kMixed);
  EXPECT_EQ(jobs.at(0).value("memory-mode"), "Sram_Only");
  EXPECT_EQ(jobs.at(0).value("target-file"), folder + "/npu.json");
  EXPECT_EQ(jobs.at(1).value("memory-mode") + jobs.at(1).value("target-file"), "");

  EXPECT_EQ(
      read(kMixed, {.given = {.options = {{"target", {"cortex-m4"}}}}}).at(0).value("memory-mode"),
      "");
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"--memory-mode would have no effect"}, [&] {
    read(kMixed,
         {.given = {.options = {{"target", {"cortex-m4"}}, {"memory-mode", {"Shared_Sram"}}}}});
  }));
}

TEST_F(ProjectFile, TakesWholeNumbersWithAPointAndTargetsInAnyCase) {
  const std::vector<JobFlags> jobs = read(R"(
    priority = 5.0
    models.kws.file = "kws.pt2"
    targets.Cortex-M4.budget = { cycles = 4e8, slow = 512.0 })",
                                          {.given = {.options = {{"target", {"cortex-m4"}}}}});
  EXPECT_EQ(jobs.at(0).value("priority"), "5");
  EXPECT_EQ(jobs.at(0).values("budget"), (Words{"cycles=400000000", "slow=512"}));
}

TEST_F(ProjectFile, ReadsTheSameAsWindowsSavesIt) {
  const std::vector<JobFlags> jobs = read("\xef\xbb\xbf[models.\"modèle\"]\r\nfile = '/m.pt2'\r\n");
  EXPECT_EQ(jobs.at(0).model_name, "modèle");
  EXPECT_EQ(jobs.at(0).model, "/m.pt2");
}

TEST_F(ProjectFile, AMistakeIsNamedWithItsLine) {
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"budgets.cycles = 1", "unknown key 'budgets'\n"},
      {"max_regression = '2%'", "Did you mean max-regression?"},
      {"target = 'cortex-m4'", "Did you mean targets?"},
      {"server = 'farm:7420'", "paddock check --server"},
      {"max-regression = 0.02", "not a percentage"},
      {"budget.slow = 24.000", "not a size"},
      {"budget = { slow = [24, 576] }", "not a size"},
      {"place.stem.conv = 'fast'", "in quotes"},
      {"max-regression = '1%'", "only for jobs with a baseline"},
      {"memory-mode = 'Sram_Only'", "only for Ethos-U targets"},
      {"tosa-dev-mode = true", "only for TOSA and VGF targets"},
      {"label = 'board'\ncommand = 'compile'", "only for runs"},
      {"no-cache = 'no'", "true or false"},
      {"baseline = ''", "is empty"},
      {"baseline = 2024-01-02", "one text or number"},
      {"targets = []", "is empty"},
      {"targets = ['portable', 'portable']", "twice"},
      {"file = 'again.pt2'", "not valid TOML"}};
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {mistake.second, "paddock.toml:3"}, [&] {
      read(fmt::format("[models.kws]\nfile = 'kws.pt2'\n{}\n", mistake.first));
    }));
  }
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"no table of models"}, [&] { read(""); }));
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"no 'file'"}, [&] { read("[models.a]"); }));
}

TEST(Completion, OffersCommandsFlagsAndTheirValues) {
  JobFlags flags;
  const Command root{
      .subcommands = {{.name = "compile", .flags = job_flag_table(flags)}, completion_command()}};
  EXPECT_EQ(completions(root, {"comp"}), (Words{"compile", "completion"}));
  EXPECT_EQ(completions(root, {"compile", "--targ"}), (Words{"--target", "--target-file"}));
  EXPECT_EQ(completions(root, {"compile", "--target", "cortex-m55"}).at(0), "cortex-m55");
  EXPECT_EQ(completions(root, {"compile", "--io", ""}), (Words{"float", "int8", "int16"}));
  EXPECT_EQ(completions(root, {"completion", "z"}), Words{"zsh"});
  for (const char* before_a_file : {"--no-cache", "--input", "--calibration"}) {
    EXPECT_EQ(completions(root, {"compile", before_a_file, ""}), Words()) << before_a_file;
  }
}

}  // namespace
}  // namespace paddock::cli
