#include "core/backends/cortex_m/bundle/runtime_files.h"

#include <sstream>

#include "core/support/error.h"
#include "core/support/file.h"

namespace paddock::bundle {
namespace {

// A chip with less than its core's whole FPU links the C library of the build's own core.
const std::string& c_library_of(const Core& core, const RuntimeBuild& build, const Target& target) {
  const bool is_cut_down = core.has_double_precision_fpu && !target.has_double_precision_fpu;
  return is_cut_down || !build.uses_fpu ? build.cpu : core.c_library;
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

Bytes RuntimeFiles::read(const std::string& path) const {
  try {
    return read_file(folder + "/" + path);
  } catch (const Error& error) {
    throw internal_error("Paddock's installation is damaged: {}", error.cause());
  }
}

RuntimeFiles find_runtime_files(const std::string& root, const Target& target,
                                const KernelNames& kernels) {
  const Core& core = *find_core(target.core);
  RuntimeFiles runtime_files{.isa = core.instruction_set,
                             .build = core.build(target.runtime_variant)};
  runtime_files.folder = fmt::format("{}/{}", root, runtime_files.build.name);
  const std::string flash =
      fmt::format("flash:{}", c_library_of(core, runtime_files.build, target));
  std::istringstream manifest{std::string(text_of(runtime_files.read("manifest.txt")))};
  for (std::string text; std::getline(manifest, text);) {
    std::istringstream line(text);
    std::string kind;
    std::string value;
    line >> kind >> value;
    if (!applies(line, kernels)) continue;
    if (kind == "file") runtime_files.files.push_back(value);
    if (kind == flash) runtime_files.flash_bytes += std::stoull(value);
  }
  return runtime_files;
}

}  // namespace paddock::bundle
