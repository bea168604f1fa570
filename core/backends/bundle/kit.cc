#include "core/backends/bundle/kit.h"

#include <sstream>

#include "core/support/error.h"
#include "core/support/file.h"

namespace paddock::bundle {
namespace {

InstructionSet instruction_set_of(const Target& target) {
  if (target.has_helium()) return {"helium", "cortex-m55"};
  return {"dsp", "cortex-m4"};
}

// The core whose C library the manifest counts. An M7 with a single-precision FPU shares the M4's.
std::string_view linked_for(const Target& target) {
  const bool has_its_own = target.core == "cortex-m33" ||
                           (target.core == "cortex-m7" && target.has_double_precision_fpu);
  return has_its_own ? std::string_view(target.core) : instruction_set_of(target).cpu;
}

// Reads the kernels that end a line of the manifest.
bool applies(std::istream& line, const KernelNames& kernels) {
  bool names_any = false;
  for (std::string name; line >> name; names_any = true) {
    if (kernels.contains(name)) return true;
  }
  return !names_any;
}

}  // namespace

Bytes Kit::read(const std::string& path) const {
  try {
    return read_file(folder + "/" + path);
  } catch (const Error& error) {
    throw internal_error("Paddock's installation is damaged: {}", error.cause());
  }
}

Kit read_kit(const std::string& kits, const Target& target, const KernelNames& kernels) {
  Kit kit{.isa = instruction_set_of(target)};
  kit.folder = fmt::format("{}/{}", kits, kit.isa.name);
  const std::string flash = fmt::format("flash:{}", linked_for(target));
  std::istringstream manifest{std::string(text_of(kit.read("manifest.txt")))};
  for (std::string text; std::getline(manifest, text);) {
    std::istringstream line(text);
    std::string kind;
    std::string value;
    line >> kind >> value;
    if (!applies(line, kernels)) continue;
    if (kind == "file") kit.files.push_back(value);
    if (kind == flash) kit.flash_bytes += std::stoull(value);
  }
  return kit;
}

}  // namespace paddock::bundle
