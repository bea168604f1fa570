#include "server/steps/isolation.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/support/process.h"
#include "server/jobs/step_protocol.h"
#include "server/process/sandbox.h"
#include "server/steps/lent_blobs.h"
#include "server/store/files.h"
#include "server/store/project_blobs.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

BlobsByName blobs_by_name(const google::protobuf::Message& message) {
  BlobsByName blobs;
  for (const v1::Blob& blob : blobs_in(message)) blobs[checked_sha256(blob.sha256())] = blob;
  return blobs;
}

Sandbox::Access access_for(const StepRequest& request, const fs::path& home) {
  Sandbox::Access access{.writable = home,
                         .hidden = {fs::path(request.blob_folder()).parent_path()}};
  if (request.has_check()) return access;
  access.readable = paths_in_variable("PYTHONPATH");
  access.readable.insert(installed_runtime());
  for (const auto& [name, path] : request.tools()) access.readable.merge(files_of_program(path));
  return access;
}

// The strings are overwritten, since this process does not go on to another program.
void forget_secrets(const Sandbox& sandbox) {
  std::vector<char*> secrets;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!sandbox.admits(*entry)) secrets.push_back(*entry);
  }
  for (char* secret : secrets) {
    ::unsetenv(std::string(secret, std::strcspn(secret, "=")).c_str());
    ::explicit_bzero(secret, std::strlen(secret));
  }
}

[[noreturn]] void be_the_child(const Sandbox& sandbox, const fs::path& home, int socket,
                               const DataFile& answer, const StepWork& work) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  forget_secrets(sandbox);
  ::setenv("TMPDIR", home.c_str(), 1);
  Blobs blobs(home, Durability::Disposable, borrowing_blob_store(socket, home));
  blobs.track_writes(home, {});  // Before Linux 5.19, Landlock lets no file change folders.
  if (::dup2(answer.descriptor(), STDOUT_FILENO) < 0 || ::chdir(home.c_str()) != 0 ||
      !sandbox.enter()) {
    std::perror("cannot enter the sandbox");
    std::_Exit(EXIT_FAILURE);
  }
  std::_Exit(work(blobs).SerializeToFileDescriptor(STDOUT_FILENO) ? EXIT_SUCCESS : EXIT_FAILURE);
}

// Returns only if the child succeeds.
void share_the_fate_of(pid_t child) {
  siginfo_t end{};
  TEMP_FAILURE_RETRY(::waitid(P_PID, child, &end, WEXITED));
  if (end.si_code == CLD_EXITED && end.si_status == 0) return;
  if (end.si_code != CLD_EXITED) {
    ::prctl(PR_SET_DUMPABLE, 0);  // Our own core would be of no use.
    std::signal(end.si_status, SIG_DFL);
    std::raise(end.si_status);
  }
  std::_Exit(end.si_status);
}

// They are copied, since a process that the child has left behind may still write to its files.
void store_blobs_of(const Result& result, const BlobsByName& given, const fs::path& home,
                    const Blobs& blobs) {
  for (const auto& [name, blob] : blobs_by_name(result)) {
    if (given.contains(name)) continue;
    const fs::path path = home / name;
    ensure(fs::is_regular_file(fs::symlink_status(path)),
           "the compiler named a blob that it has not made");
    blobs.put(open_file(path, O_RDONLY | O_NOFOLLOW), name);
    fs::remove(path);
  }
}

}  // namespace

StepResponse work_in_sandbox(const StepRequest& request, const StepWork& work,
                             const std::function<void(const v1::Blob&)>& announce) {
  const fs::path home = sandbox_folder_in(request.scratch_folder());
  fs::create_directories(home / "drafts");
  const Sandbox sandbox(access_for(request, home));
  const DataFile answer = DataFile::in_memory({});
  SocketPair link;
  const pid_t child = ::fork();
  ensure(child >= 0, "cannot start the compiler: {}", std::generic_category().message(errno));
  if (child == 0) {
    link.ours = Descriptor();
    be_the_child(sandbox, home, link.theirs.get(), answer, work);
  }
  link.theirs = Descriptor();

  // Only now, so that the child's memory holds no copy of S3's credentials.
  Blobs blobs = open_blobs(request);
  blobs.track_writes(request.scratch_folder(), announce);
  const BlobsByName given = blobs_by_name(request);
  const std::vector<v1::Blob> lent = lend_blobs(link.ours.get(), blobs, given);
  share_the_fate_of(child);

  StepResponse response;
  const Bytes bytes = answer.read_all();
  ensure(response.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
             response.written().empty() && !response.has_postponed(),
         "the compiler's answer cannot be read");
  if (response.failure().kind() == v1::Failure::INTERNAL) {
    // The child cannot remove a blob that it has found damaged.
    for (const v1::Blob& blob : lent) blobs.open_verified(blob);
  }
  store_blobs_of(response.result(), given, home, blobs);
  return response;
}

}  // namespace paddock::server
