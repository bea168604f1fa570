// Writes programs with branches and loops, for tests/conformance/test_pte_control_flow.py.
//
//     write_control_programs TARGET SEEDS FOLDER
//
// Beside each NAME.pte, NAME.calls has the bytes of each call's inputs and then of its outputs.
#include <string>

#include <fmt/core.h>

#include "core/eval/evaluator.h"
#include "core/support/file.h"
#include "tests/core/runner/control_programs.h"

int main(int argc, char** argv) {
  using namespace paddock;  // NOLINT(google-build-using-namespace): it is all of this program.
  if (argc != 4) return 2;
  std::map<std::string, ir::Graph> programs = test::named_control_programs();
  for (int seed = 0; seed < std::stoi(argv[2]); ++seed)
    programs[fmt::format("seed_{}", seed)] = test::random_control_program(seed, 6);

  for (const auto& [name, graph] : programs) {
    eval::Evaluator evaluator(graph);
    Bytes calls;
    for (const std::vector<ir::Tensor>& inputs : test::calls_for(graph)) {
      for (const std::vector<ir::Tensor>& tensors : {inputs, evaluator.run(inputs)}) {
        for (const ir::Tensor& tensor : tensors)
          calls.insert(calls.end(), tensor.bytes().begin(), tensor.bytes().end());
      }
    }
    write_file(fmt::format("{}/{}.calls", argv[3], name), calls);
    write_file(fmt::format("{}/{}.pte", argv[3], name), test::compile_for(graph, argv[1]).pte);
  }
}
