// Stand-in compilers, in the process that reads a user's model, which try to reach other jobs.
#include "server/steps/isolation.h"

#include <csignal>
#include <cstdlib>
#include <fstream>

#include <gtest/gtest.h>
#include <sys/socket.h>

#include "core/support/file.h"
#include "core/support/process.h"
#include "server/jobs/step_protocol.h"
#include "server/process/program_files.h"
#include "tests/server/fixtures.h"
#include "tests/support/expectations.h"
#include "transport/sha256.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

StepResponse result_with(const v1::Blob& blob) {
  StepResponse response;
  *response.mutable_result()->add_artifacts() = make_file("model.pte", blob);
  return response;
}

struct Isolation : testing::Test {
  Isolation() {
    *request.mutable_compile()->mutable_model() = make_file("net.pt2", ours);
    request.set_scratch_folder(blobs.new_draft_path());
  }
  StepResponse compile(const StepWork& work) {
    return work_in_sandbox(request, work, [&](const v1::Blob& blob) { stored.push_back(blob); });
  }

  ScratchFolder data;
  Blobs blobs{data.path / "blobs", Durability::Disposable};
  v1::Blob ours = blobs.put("our model");
  v1::Blob theirs = blobs.put("their model");
  StepRequest request = make_step_request(blobs, {});
  std::vector<v1::Blob> stored;
};

TEST_F(Isolation, ACompilerReadsItsModelAndOnlyItsResultIsStored) {
  const StepResponse response = compile([&](const Blobs& own) {
    own.put("a draft");
    return result_with(own.put(std::string(text_of(own.read(ours))) + ", compiled"));
  });
  EXPECT_EQ(text_of(blobs.read(response.result().artifacts(0).blob())), "our model, compiled");
  EXPECT_EQ(stored.size(), 1);
}

TEST_F(Isolation, ItHasNoOtherFileSecretOrSocket) {
  ::setenv("PADDOCK_TEST_SECRET", "hunter2", 1);
  const char* secret = std::getenv("PADDOCK_TEST_SECRET");
  const StepResponse response = compile([&](const Blobs&) {
    std::string reached;
    if (std::ifstream(blobs.folder() / theirs.sha256())) reached += " blob";
    if (std::ofstream(blobs.folder() / ours.sha256(), std::ios::app)) reached += " writing";
    if (*secret != '\0') reached += " secret";
    if (Descriptor(::socket(AF_INET, SOCK_DGRAM, 0)).get() >= 0) reached += " socket";
    StepResponse told;
    told.mutable_failure()->set_cause("reached:" + reached);
    return told;
  });
  ::unsetenv("PADDOCK_TEST_SECRET");
  EXPECT_EQ(response.failure().cause(), "reached:");
}

TEST_F(Isolation, ItIsNotLentAnotherJobsBlob) {
  const StepWork ask = [&](const Blobs& own) {
    try {
      return result_with(own.put(own.open(theirs.sha256())));
    } catch (const Error&) {
      return StepResponse();
    }
  };
  EXPECT_TRUE(test::fails_with(ErrorKind::Internal, {"not its job's"}, [&] { compile(ask); }));
}

TEST_F(Isolation, ItCannotClaimOrReplaceAnotherJobsBlob) {
  EXPECT_TRUE(test::fails_with(ErrorKind::Internal, {"has not made"}, [&] {
    compile([&](const Blobs&) { return result_with(theirs); });
  }));
  const StepWork claim = [&](const Blobs&) {
    StepResponse response;
    *response.add_written() = theirs;
    return response;
  };
  EXPECT_THROW(compile(claim), Error);
  const StepWork forge = [&](const Blobs& own) {
    std::ofstream(own.folder() / theirs.sha256()) << "a forgery";
    return result_with(theirs);
  };
  EXPECT_EQ(refusal_of([&] { compile(forge); }), Refusal::Reason::Damaged);
  EXPECT_EQ(text_of(blobs.read(theirs)), "their model");
  EXPECT_TRUE(stored.empty());
}

TEST_F(Isolation, ItsEndIsTheSteps) {
  EXPECT_EXIT(compile([](const Blobs&) -> StepResponse { std::_Exit(kOutOfMemoryStatus); }),
              testing::ExitedWithCode(kOutOfMemoryStatus), "");
  EXPECT_EXIT(compile([](const Blobs&) -> StepResponse { std::abort(); }),
              testing::KilledBySignal(SIGABRT), "");
}

TEST(ProgramFiles, AreThoseOfItsEnvironmentAndInterpreterAndNoMore) {
  const ScratchFolder scratch;
  fs::create_directories(scratch.path / "project/bin");
  const fs::path home = fs::canonical(scratch.path);
  write_file(home / "project/bin/vela", bytes_of("#!/bin/sh\n"));
  write_file(home / "project/pyvenv.cfg", bytes_of("home = /opt/python/bin\n"));
  fs::create_symlink("project/bin/vela", home / "vela");
  const Paths paths = files_of_program(home / "vela");
  for (const fs::path& needed : {home / "project/lib", {"/opt/python/lib"}, {"/bin/sh"}}) {
    EXPECT_TRUE(paths.contains(needed)) << needed;
  }
  EXPECT_FALSE(paths.contains(home) || paths.contains(home / "project"));
  EXPECT_TRUE(files_of_program(home / ".pyenv/shims/vela").contains(home / ".pyenv"));
}

}  // namespace
}  // namespace paddock::server
