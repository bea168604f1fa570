#include "core/backends/cortex_m/split/tile_code.h"

#include <algorithm>
#include <ranges>

#include "core/backends/cortex_m/view.h"

namespace paddock::cortex_m {
namespace {

using memory::Role;
using memory::TensorId;
using runtime::Kernel;

bool only_moves(const Call& call) {
  return call.kernel == Kernel::Copy || call.kernel == Kernel::Rearrange ||
         call.kernel == Kernel::ReferenceMovement;
}

// Gives the tensors of a tile's program their places, and leaves out the copies that views spare.
class Flattener {
 public:
  explicit Flattener(const UnplannedProgram& program)
      : program_(program), places_(program.workload.tensors.size()) {}

  TileCode flatten(const split::Action& action) && {
    auto input = program_.inputs.begin();
    for (TensorId source = 0; source < action.reads.size(); ++source) {
      if (!action.reads[source].box.is_empty()) places_[*input++] = Extent{source};
    }
    const bool is_strided = !action.write.box.is_contiguous_in(action.write.layout);
    const TensorId output = program_.outputs.front();
    if (!is_strided) places_[output] = Extent{TileCode::kResult};
    place(output);
    place_operands_of_reshapes();
    for (std::size_t index = 0; index < program_.routines.size(); ++index) add_step(index);
    if (code_.calls.size() != 1 || is_strided) code_.needs.in_place = 0;
    return std::move(code_);
  }

 private:
  const memory::Tensor& tensor(TensorId id) const { return program_.workload.tensors[id]; }

  const Extent& place(TensorId id) {
    if (places_[id]) return *places_[id];
    if (tensor(id).role == Role::Constant) {
      code_.constants.push_back(program_.data.at(id));
      return places_[id].emplace(TileCode::kConstants + code_.constants.size() - 1);
    }
    std::int64_t& end = code_.needs.scratch_bytes;
    const std::int64_t start = runtime::round_up(int32(end), runtime::kAlignment);
    end = start + static_cast<std::int64_t>(tensor(id).size_bytes);
    return places_[id].emplace(TileCode::kScratch, start);
  }

  void place_operands_of_reshapes() {
    for (const memory::Step& step : std::views::reverse(program_.workload.steps)) {
      if (step.copy != memory::Copy::View) continue;
      const TensorId source = step.reads.front().tensor;
      const TensorId result = step.writes.front().tensor;
      if (tensor(source).role == Role::Intermediate && !places_[source] &&
          tensor(source).size_bytes == tensor(result).size_bytes) {
        places_[source] = places_[result];
      }
    }
  }

  void add_step(std::size_t index) {
    const memory::Step& step = program_.workload.steps[index];
    Call call = program_.routines[index].calls.front();
    const auto resolve = [&](Extent& operand) {
      const Extent& start = place(operand.tensor);
      operand = {start.tensor, start.offset + operand.offset, operand.size};
    };
    if (step.copy == memory::Copy::View && !places_[step.writes.front().tensor]) {
      resolve(call.operands.front());
      places_[step.writes.front().tensor] = call.operands.front();
      return;
    }
    std::ranges::for_each(call.operands, resolve);
    if (call.is_needless()) return;
    code_.needs.in_place = in_place_sources(step, call);
    code_.calls.push_back(std::move(call));
  }

  static std::uint64_t in_place_sources(const memory::Step& step, const Call& call) {
    std::uint64_t sources = UINT64_MAX;
    for (std::size_t index = 0; const auto& [id, traffic] : step.reads) {
      const Extent& operand = call.operands[index++];
      const bool is_allowed = call.kernel == Kernel::Copy ||
                              std::ranges::count(step.in_place, id) >=
                                  std::ranges::count(step.reads, id, &memory::Access::tensor);
      if (operand.tensor < split::kMaxInPlaceSources && (operand.offset != 0 || !is_allowed)) {
        sources &= ~(std::uint64_t{1} << operand.tensor);
      }
    }
    return sources;
  }

  const UnplannedProgram& program_;
  std::vector<std::optional<Extent>> places_;  // By tensor.
  TileCode code_;
};

// From the start of the scratch, where a strided tile is made, to its place.
std::optional<Call> scatter(const split::Tile& tile, std::int64_t width) {
  const ir::Ints from = ir::contiguous_strides(tile.box.shape(split::kMaxRank));
  const ir::Ints to = ir::contiguous_strides(tile.layout.shape(split::kMaxRank));
  std::vector<Stride> loops;
  for (std::size_t axis = 0; axis < split::kMaxRank; ++axis) {
    loops.push_back({tile.box[axis].size(), from[axis] * width, to[axis] * width});
  }
  const std::optional<runtime::Move> move = move_of(loops, width);
  if (!move) return std::nullopt;
  const auto bytes = static_cast<std::uint64_t>(tile.box.elements() * width);
  return Call{.kernel = Kernel::Rearrange,
              .parameters = struct_bytes(*move),
              .operands = {{TileCode::kScratch, 0, bytes}, {TileCode::kResult, 0, INT32_MAX}}};
}

}  // namespace

const TileCode* TileCompiler::code_for(const split::Action& action) {
  if (action.is_move()) return &move_;
  const split::Stage& stage = *network_.steps[action.step].stage;
  std::vector<split::Box> boxes;
  stage.trace(action.write.box, boxes);
  std::vector<split::Box> layouts;
  for (const split::Tile& read : action.reads) layouts.push_back(read.layout);

  std::vector<std::int64_t> key = stage.tile_key(boxes, layouts);
  key.insert(key.begin(), {action.step, action.write.box.is_contiguous_in(action.write.layout)});
  const auto [known, is_new] = codes_.try_emplace(std::move(key));
  if (is_new) known->second = compile(action, stage.tile_graph(boxes, layouts));
  return known->second ? &*known->second : nullptr;
}

std::optional<TileCode> TileCompiler::compile(const split::Action& action, const ir::Graph& graph) {
  // Kernels differ in the last bits of floats, so a tile must use the one that the whole step does.
  const bool has_floats = network_.steps[action.step].stage->has_floats();
  const Kernel kernel = whole_.routines[action.step].calls.front().kernel;
  const UnplannedProgram program = select_(graph, !has_floats || !is_reference(kernel));
  TileCode code = Flattener(program).flatten(action);
  const auto differs = [&](const Call& call) { return call.kernel != kernel && !only_moves(call); };
  if (has_floats && std::ranges::any_of(code.calls, differs)) return std::nullopt;

  if (!action.write.box.is_contiguous_in(action.write.layout)) {
    std::optional<Call> call = scatter(action.write, network_.tensors[action.write.tensor].width);
    if (!call) return std::nullopt;
    code.calls.push_back(*std::move(call));
  }
  for (std::shared_ptr<const Bytes>& constant : code.constants) {
    constant = share(action.step, std::move(constant));
  }
  return code;
}

std::shared_ptr<const Bytes> TileCompiler::share(split::StepId step,
                                                 std::shared_ptr<const Bytes> constant) {
  const std::pair key(step, constant->size());
  const auto [first, last] = constants_.equal_range(key);
  for (auto known = first; known != last; ++known) {
    if (*known->second == *constant) return known->second;
  }
  return constants_.emplace(key, std::move(constant))->second;
}

}  // namespace paddock::cortex_m
