#include "server/common/ids.h"

#include <array>
#include <random>
#include <span>

#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include "core/support/error.h"

namespace paddock::server {
namespace {

// The linker has already hashed the executable, and left the result in a note.
std::string build_id(const dl_phdr_info& program) {
  for (const auto& segment : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader states addresses as integers.
    const auto* at = reinterpret_cast<const unsigned char*>(program.dlpi_addr + segment.p_vaddr);
    for (const auto* end = at + segment.p_memsz; at < end;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(at);
      const auto* contents = at + sizeof(*note) + padded(note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID) {
        return fmt::format("{:02x}", fmt::join(contents, contents + note->n_descsz, ""));
      }
      at = contents + padded(note->n_descsz);
    }
  }
  return {};
}

}  // namespace

std::string random_id() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

std::string process_name() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}-{}", host.data(), ::getpid());
}

std::string program_version() {
  std::string id;
  dl_iterate_phdr(
      [](dl_phdr_info* program, std::size_t /*size*/, void* result) {
        *static_cast<std::string*>(result) = build_id(*program);
        return 1;  // The executable comes first.
      },
      &id);
  ensure(!id.empty(), "the program was linked without a build id");
  return fmt::format("{}+{:.12}", PADDOCK_VERSION, id);
}

}  // namespace paddock::server
