#include "core/backends/vgf/backend.h"

#include "core/backends/delegates/assemble.h"
#include "core/backends/delegates/compile_specs.h"
#include "core/backends/delegates/conversions.h"
#include "core/backends/delegates/link.h"
#include "core/backends/delegates/tool.h"
#include "core/ir/rewrite.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/support/file.h"
#include "core/support/option_ref.h"

namespace paddock::vgf {
namespace {

class Converter final : public delegates::Delegator {
 public:
  Converter(const Target& target, bool dev_mode, std::string program)
      : Delegator(tosa::parse_spec(target.tosa_spec), dev_mode),
        program_(std::move(program)),
        spec_text_(target.tosa_spec) {}

  delegates::CompiledPartition compile(const delegates::WrittenPartition& partition,
                                       std::vector<Layer>& /*layers*/) override {
    const delegates::ToolFolder folder;
    const std::string input = folder.path("graph.tosa");
    const std::string output = folder.path("graph.vgf");
    write_file(input, partition.file);
    const auto [succeeded, message] = folder.run({program_, "-i", input, "-o", output});
    if (!succeeded) {
      throw unsupported("Arm's model converter failed: {}", message)
          .remedy(dev_mode() == true
                      ? "Compile for TOSA-1.0+INT+FP+int16 to get the graph that it was given."
                      : fmt::format("Leave {} out, so that an older converter reads the graph.",
                                    option_ref("tosa-dev-mode")));
    }
    std::vector<pte::CompileSpec> specs = delegates::to_list({spec(), dev_mode()}, "vgf");
    specs.front().value = spec_text_;  // ExecuTorch keeps the order of the profiles.
    return {"VgfBackend", std::move(specs), read_file(output)};
  }

 private:
  std::string program_;
  std::string spec_text_;
};

// As in ExecuTorch's own files, the delegate takes and gives floats, so that an application need
// not link the quantized kernels.
ir::Graph with_conversions_inside(const ir::Graph& graph) {
  std::vector<bool> feeds_tosa(graph.size());
  for (const ir::Value node : graph.nodes()) {
    if (!tosa::is_tosa(node)) continue;
    for (const ir::Value operand : node.operands()) feeds_tosa[operand.id()] = true;
  }
  return ir::rebuild(graph, [&](ir::Graph& target, ir::Value node, ir::Values operands) {
    const bool is_inside = node.is(boundary::kQuantize)
                               ? feeds_tosa[node.id()]
                               : node.is(boundary::kDequantize) && tosa::is_tosa(node.operand(0));
    return is_inside && delegates::can_spell_out(node)
               ? delegates::spell_out_conversion(node, operands[0])
               : target.add_like(node, std::move(operands));
  });
}

// The development mode is on unless it is turned off, since the converter may be older than the
// format that Paddock writes.
Program build(const BuildRequest& request) {
  const auto& [graph, signature, target, options, source] = request;
  Converter converter(target, options.tosa_dev_mode.value_or(true), options.tool);
  Program program =
      delegates::assemble({with_conversions_inside(graph), signature, target, options}, converter);
  program.tool.emplace();
  return program;
}

}  // namespace

const Backend kBackend{
    .name = "vgf", .serves = &kVgfTargets, .build = build, .link = delegates::link};

}  // namespace paddock::vgf
