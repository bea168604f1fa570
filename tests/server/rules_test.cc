// The daemon's rules that need no daemon: states, cache keys and tools.
#include <set>

#include <google/protobuf/text_format.h>

#include "core/support/file.h"
#include "server/jobs/cache.h"
#include "server/jobs/state.h"
#include "server/jobs/tools.h"
#include "tests/server/fixtures.h"
#include "tests/support/expectations.h"

namespace paddock::server {
namespace {

template <typename Message>
Message from_text(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

TEST(State, FinalStatesAreFinalAndEveryOtherCanEnd) {
  for (int number = v1::Job::QUEUED; number <= v1::Job::State_MAX; ++number) {
    const auto state = static_cast<v1::Job::State>(number);
    for (const auto to : {v1::Job::FAILED, v1::Job::CANCELLED, v1::Job::QUEUED}) {
      EXPECT_EQ(may_move(state, to), !is_final(state)) << name_of(state);
    }
  }
}

TEST(State, ARunSucceedsOnlyThroughItsCheck) {
  EXPECT_FALSE(may_move(v1::Job::RUNNING, v1::Job::SUCCEEDED));
  EXPECT_TRUE(may_move(v1::Job::RUNNING, v1::Job::CHECKING));
  EXPECT_TRUE(may_move(v1::Job::CHECKING, v1::Job::SUCCEEDED));
}

std::string key_of_spec(const std::string& text, const std::string& version = "1") {
  return compile_key(from_text<v1::JobSpec>(text), version);
}

TEST(CacheKey, ChangesWithWhatChangesAResult) {
  const std::vector<std::string> keys = {
      key_of_spec(""),
      key_of_spec("", "2"),
      key_of_spec("action: RUN"),
      key_of_spec("model { blob { sha256: 'a' } }"),
      key_of_spec("inputs { blob { sha256: 'a' } }"),
      key_of_spec("calibration { blob { sha256: 'a' } }"),
      key_of_spec("expected { blob { sha256: 'a' } }"),
      key_of_spec("project: 'p'"),
      key_of_spec("options { target: 'a' }"),
      key_of_spec("options { target_file: 'a' }"),
      key_of_spec("options { io: INT8 }"),
      key_of_spec("options { tosa_dev_mode: false }"),
      key_of_spec("options { memory { capacities { region: 'fast' } } }"),
      run_key("k", device_of("a")),
      run_key("l", device_of("a")),
      run_key("k", device_of("a", "cortex-m55", "newer firmware")),
  };
  EXPECT_EQ(std::set(keys.begin(), keys.end()).size(), keys.size());
}

TEST(CacheKey, IgnoresNamesAndBudgetsThatChangeNoProgram) {
  EXPECT_EQ(key_of_spec("model { name: 'a' } budgets { name: 'stack' } no_cache: true priority: 1 "
                        "model_name: 'm' source { commit: 'c' } baseline { branch: 'b' } "
                        "run { labels: 'x' }"),
            key_of_spec("model { name: 'b' } options { memory {} }"));
  EXPECT_NE(key_of_spec("budgets { name: 'slow' limit: 1 }"),
            key_of_spec("budgets { name: 'slow' limit: 2 }"));
  EXPECT_EQ(run_key("k", device_of("a")), run_key("k", device_of("b")));
}

TEST(Tools, AreFoundInOrderAndAnInstallChangesTheVersions) {
  namespace fs = std::filesystem;
  const ScratchFolder scratch;
  const std::vector<fs::path> folders = {scratch.path / "venv", scratch.path / "path"};
  const auto install = [](const fs::path& folder) {
    fs::create_directories(folder);
    write_file(folder / "vela", {});
    fs::permissions(folder / "vela", fs::perms::owner_all);
  };
  const Target npu = find_target("ethos-u55-128");
  const Tools none = find_tools(folders);
  EXPECT_TRUE(find_missing_tool(npu, none).value().advice().contains("pipx install ethos-u-vela"));
  EXPECT_FALSE(find_missing_tool(find_target("cortex-m55"), none));

  install(folders[1]);
  install(folders[0]);
  const Tools found = find_tools(folders);
  EXPECT_EQ(found.paths.at("vela"), folders[0] / "vela");
  EXPECT_FALSE(find_missing_tool(npu, found));
  EXPECT_NE(found.versions, none.versions);
  fs::last_write_time(found.paths.at("vela"),
                      fs::last_write_time(found.paths.at("vela")) + std::chrono::seconds(1));
  EXPECT_NE(find_tools(folders).versions, found.versions);
}

TEST(Messages, StrayBytesAreRepairedAtAnyDepth) {
  v1::Report report;
  report.set_model("mod\xc3\xa8le\xc3");
  report.mutable_profile()->add_layers()->mutable_origin()->set_file("a\xff\xed\xa0\x80z");
  repair_text(report);
  EXPECT_EQ(report.model(), "mod\xc3\xa8le?");
  EXPECT_EQ(report.profile().layers(0).origin().file(), "a????z");
}

}  // namespace
}  // namespace paddock::server
