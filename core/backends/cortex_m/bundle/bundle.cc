#include "core/backends/cortex_m/bundle/bundle.h"

#include "core/backends/cortex_m/bundle/runtime_files.h"
#include "core/runtime/payload.h"
#include "core/support/error.h"

namespace paddock::bundle {
namespace {

KernelNames kernels_of(runtime::Payload payload) {
  KernelNames names;
  for (const runtime::Step& step : payload.steps()) {
    names.emplace(name_of(step.kernel));
    if (step.kernel != runtime::Kernel::Attention) continue;
    const runtime::Location& inner = payload.read(step.operands).last(3).front();
    names.merge(kernels_of(runtime::Payload(payload.start() + inner.offset)));
  }
  return names;
}

KernelNames kernels_of(const Program& program) {
  const runtime::Payload payload(program.payload.data());
  KernelNames names;
  for (std::uint32_t method = 0; method < payload.method_count(); ++method)
    names.merge(kernels_of(payload.method(method)));
  return names;
}

std::string cmake_settings(const RuntimeFiles& runtime_files) {
  std::string text = fmt::format(
      "set(PADDOCK_ISA {})\nset(PADDOCK_CPU {})\nset(PADDOCK_FLOAT_ABI {})\nset(PADDOCK_SOURCES",
      runtime_files.isa.name, runtime_files.build.cpu, runtime_files.build.float_abi);
  for (const std::string& path : runtime_files.files) {
    if (path.starts_with("src/") && path.ends_with(".cc")) text += "\n  " + path;
  }
  return text + ")\n";
}

std::map<std::string, Bytes> write_files(const Program& program, const std::vector<Entry>& entries,
                                         const RuntimeFiles& runtime_files) {
  std::map<std::string, Bytes> files;
  for (const std::string& path : runtime_files.files) files[path] = runtime_files.read(path);
  const auto add = [&](const std::string& path, const std::string& text) {
    files[path].assign(bytes_of(text).begin(), bytes_of(text).end());
  };
  add("bundle.cmake", cmake_settings(runtime_files));
  add("model.c", model_source(program, entries));
  add("model_kernels.h", kernel_table_source(kernels_of(program)));
  return files;
}

}  // namespace

void ship(Program& program, const std::vector<Entry>& entries, const Target& target,
          const BackendOptions& options) {
  if (options.runtime.empty() && !options.emit_c) return;
  const RuntimeFiles runtime_files =
      find_runtime_files(options.runtime, target, kernels_of(program));
  program.code_bytes = runtime_files.flash_bytes;
  program.flash_bytes = runtime_files.flash_bytes + model_flash_bytes(program, entries);
  if (options.emit_c) program.bundle = write_files(program, entries, runtime_files);
}

}  // namespace paddock::bundle
