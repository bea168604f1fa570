#include "server/process/call_filter.h"

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace paddock::server {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
#error "The filter of system calls knows only x86-64 and AArch64."
#endif

// Calls from this one on are newer than the lists below, or are x32's. The C library has older
// ways to do what they do.
constexpr std::uint32_t kFirstUnknownCall = 451;

// io_uring makes sockets too. Before Linux 6.2, Landlock overlooks truncate.
constexpr std::array kRefusedCalls = {
    SYS_socket,  SYS_connect, SYS_io_uring_setup, SYS_setsid,   SYS_setpgid,
    SYS_add_key, SYS_keyctl,  SYS_request_key,    SYS_truncate, SYS_ioprio_set};

// Their first argument is a process, and 0 is the caller.
constexpr std::array kCallsOnProcess = {SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setattr,
                                        SYS_sched_setparam, SYS_sched_setscheduler};

// These succeed and do nothing, as a program that copies a file makes them in passing.
constexpr std::array kIgnoredCalls = {
#ifdef __x86_64__
    SYS_chmod,     SYS_chown,     SYS_lchown,      SYS_utime,        SYS_utimes,      SYS_futimesat,
#endif
    SYS_fchmod,    SYS_fchmodat,  SYS_fchown,      SYS_fchownat,     SYS_utimensat,   SYS_setxattr,
    SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr};

class Filter {
 public:
  constexpr Filter() {
    load(offsetof(seccomp_data, arch));
    answer_unless(BPF_JEQ, kArchitecture, SECCOMP_RET_KILL_PROCESS);
    load(offsetof(seccomp_data, nr));
    answer_if(BPF_JGE, kFirstUnknownCall, SECCOMP_RET_ERRNO | ENOSYS);
    for (const int call : kRefusedCalls) answer_if(BPF_JEQ, call, SECCOMP_RET_ERRNO | EACCES);
    for (const int call : kIgnoredCalls) answer_if(BPF_JEQ, call, SECCOMP_RET_ERRNO);
    for (const int call : kCallsOnProcess) require_zeros(call, 1);
    require_zeros(SYS_setpriority, 2);  // PRIO_PROCESS, and the caller.
    answer_unless(BPF_JEQ, SYS_socketpair, SECCOMP_RET_ALLOW);
    // One of a pair of datagram sockets could send to any other.
    load(offsetof(seccomp_data, args[1]));
    add({BPF_ALU | BPF_AND | BPF_K, 0, 0, ~std::uint32_t{SOCK_CLOEXEC | SOCK_NONBLOCK}});
    answer_if(BPF_JEQ, SOCK_STREAM, SECCOMP_RET_ALLOW);
    answer(SECCOMP_RET_ERRNO | EACCES);
  }

  sock_fprog program() { return {size_, code_.data()}; }

 private:
  constexpr void add(sock_filter instruction) { code_.at(size_++) = instruction; }
  constexpr void load(std::uint32_t offset) { add({BPF_LD | BPF_W | BPF_ABS, 0, 0, offset}); }
  constexpr void answer(std::uint32_t verdict) { add({BPF_RET | BPF_K, 0, 0, verdict}); }
  constexpr void answer_if(std::uint16_t test, std::uint32_t operand, std::uint32_t verdict) {
    add({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), 0, 1, operand});
    answer(verdict);
  }
  constexpr void answer_unless(std::uint16_t test, std::uint32_t operand, std::uint32_t verdict) {
    add({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), 1, 0, operand});
    answer(verdict);
  }
  // Allows the call only if its first arguments, which are ints, are zero.
  constexpr void require_zeros(std::uint32_t call, std::uint32_t arguments) {
    add({BPF_JMP | BPF_JEQ | BPF_K, 0, static_cast<std::uint8_t>(3 * arguments + 1), call});
    for (std::uint32_t index = 0; index < arguments; ++index) {
      load(offsetof(seccomp_data, args) + index * sizeof(std::uint64_t));
      answer_unless(BPF_JEQ, 0, SECCOMP_RET_ERRNO | EPERM);
    }
    answer(SECCOMP_RET_ALLOW);
  }

  std::array<sock_filter, 128> code_{};
  std::uint16_t size_ = 0;
};

constexpr Filter kFilter;

// Without the flag, kernels before 5.16 would also slow the process down.
long install(const sock_fprog* program) {
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, program);
}

}  // namespace

bool has_seccomp() { return install(nullptr) != 0 && errno == EFAULT; }

bool filter_system_calls() {
  Filter filter = kFilter;
  const sock_fprog program = filter.program();
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(&program) == 0;
}

}  // namespace paddock::server
