#include <algorithm>
#include <map>
#include <utility>

#include "core/formats/pte/header.h"
#include "core/formats/pte/program.h"
#include "core/formats/pte/pte_generated.h"
#include "core/formats/pte/scalar_type.h"
#include "core/support/error.h"

namespace paddock::pte {
namespace {

using flatbuffers::Offset;

constexpr std::uint64_t kDataAlignment = 16;

std::string pytree(std::string_view type, std::string_view context, std::string_view children) {
  return fmt::format(R"({{"type": {}, "context": {}, "children_spec": [{}]}})", type, context,
                     children);
}

std::string tuple_tree(std::string_view children) {
  return pytree(R"("builtins.tuple")", R"("null")", children);
}

std::string leaves(std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += (i == 0 ? "" : ", ") + pytree("null", "null", "");
  return text;
}

// Pieces of data end to end, each aligned. Index 0 is reserved, and means that there is no data.
struct Pool {
  Bytes bytes;
  std::vector<std::uint64_t> offsets = {0};
  // Indices by contents. A method takes what earlier ones have stored.
  std::map<std::string_view, std::uint32_t> of_earlier_methods;
  std::map<std::string_view, std::uint32_t> of_this_method;

  std::uint32_t add(ByteView data) {
    const auto known = of_earlier_methods.find(text_of(data));
    if (known != of_earlier_methods.end()) return known->second;
    bytes.resize(round_up(bytes.size(), kDataAlignment));
    offsets.push_back(bytes.size());
    bytes.insert(bytes.end(), data.begin(), data.end());
    return of_this_method[text_of(data)] = static_cast<std::uint32_t>(offsets.size() - 1);
  }
};

// Constants, first values and delegate data go in segments, so that a runtime which reads from
// storage can load and free each by itself.
class Writer {
 public:
  Bytes write(const std::vector<Method>& methods) && {
    std::vector<Offset<fb::Method>> tables;
    tables.reserve(methods.size());
    for (const Method& method : methods) {
      tables.push_back(write(method));
      constants_.of_earlier_methods.merge(constants_.of_this_method);
      earlier_segments_ = segment_data_.size();
    }
    const Offset<fb::Offsets> constants = write(constants_);
    std::vector<Offset<fb::Offsets>> states;
    if (states_.offsets.size() > 1) states.push_back(write(states_));
    const std::vector<Offset<fb::Blob>> none;
    fb::FinishProgramBuffer(builder_, fb::CreateProgramDirect(builder_, 0, &tables, &none, &none,
                                                              &segments_, constants, &states));
    return assemble();
  }

 private:
  // The tables of one method that grow as its values and instructions are written.
  struct Tables {
    std::vector<Offset<fb::Value>> values;
    std::vector<Offset<fb::Kernel>> kernels;
    std::map<std::pair<std::string, std::string>, std::int32_t> kernel_indices;
    std::vector<Offset<fb::Delegate>> delegates;
  };

  // Offsets in a FlatBuffer are relative, so inserting the header changes only the root's offset.
  Bytes assemble() const {
    const ByteView tables =
        std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
    Header header{.program_size = tables.size() + sizeof(Header), .segments_size = segments_size_};
    header.segment_base = round_up(header.program_size, kDataAlignment);
    Bytes file(header.segment_base + segments_size_);
    std::ranges::copy(tables.first(Header::kPosition), file.data());
    std::ranges::copy(tables.subspan(Header::kPosition),
                      file.data() + Header::kPosition + sizeof(Header));
    for (const auto& [offset, data] : segment_data_)
      std::ranges::copy(data, file.data() + header.segment_base + offset);
    store(file, Header::kPosition, header);
    store<std::uint32_t>(file, 0,
                         flatbuffers::ReadScalar<std::uint32_t>(tables.data()) + sizeof(Header));
    return file;
  }

  std::uint32_t add_segment(ByteView data) {
    const std::uint64_t offset = round_up(segments_size_, kDataAlignment);
    segments_.push_back(fb::CreateSegment(builder_, offset, data.size()));
    segment_data_.emplace_back(offset, data);
    segments_size_ = offset + data.size();
    return static_cast<std::uint32_t>(segments_.size() - 1);
  }

  // The delegates of several methods may be views of the same data.
  std::uint32_t segment_for(ByteView data) {
    for (std::uint32_t index = 0; index < earlier_segments_; ++index) {
      const ByteView known = segment_data_[index].second;
      if (known.data() == data.data() && known.size() == data.size()) return index;
    }
    return add_segment(data);
  }

  Offset<fb::Offsets> write(const Pool& pool) {
    return fb::CreateOffsetsDirect(builder_, add_segment(pool.bytes), &pool.offsets);
  }

  Offset<fb::Method> write(const Method& method) {
    tables_ = {.values = std::vector<Offset<fb::Value>>(method.values.size())};
    for (std::size_t i = 0; i < method.values.size(); ++i) {
      tables_.values[i] =
          std::visit([&](const auto& content) { return value(content); }, method.values[i]);
    }
    std::vector<Offset<fb::Instruction>> instructions;
    instructions.reserve(method.instructions.size());
    for (const Instruction& call : method.instructions) {
      instructions.push_back(std::visit([&](const auto& c) { return instruction(c); }, call));
    }
    const std::vector chains = {
        fb::CreateChainDirect(builder_, &method.inputs, &method.outputs, &instructions)};
    std::vector<std::int64_t> sizes(method.memory_sizes.begin(), method.memory_sizes.end());
    if (sizes.empty()) sizes.push_back(0);
    return fb::CreateMethodDirect(builder_, method.name.c_str(), containers(method),
                                  &tables_.values, &method.inputs, &method.outputs, &chains,
                                  &tables_.kernels, &tables_.delegates, &sizes);
  }

  Offset<fb::Containers> containers(const Method& method) {
    const std::string arguments = tuple_tree(tuple_tree(leaves(method.inputs.size())) + ", " +
                                             pytree(R"("builtins.dict")", R"("[]")", ""));
    const std::size_t count = method.outputs.size();
    const std::string results = count == 1 ? leaves(1) : tuple_tree(leaves(count));
    return fb::CreateContainersDirect(builder_, fmt::format("[1, {}]", arguments).c_str(),
                                      fmt::format("[1, {}]", results).c_str());
  }

  template <typename T>
  Offset<fb::Value> wrap(Offset<T> content) {
    return fb::CreateValue(builder_, fb::ContentTraits<T>::enum_value, content.Union());
  }

  Offset<fb::Value> value(std::monostate /*none*/) { return wrap(fb::CreateNull(builder_)); }
  Offset<fb::Value> value(bool truth) { return wrap(fb::CreateBool(builder_, truth)); }
  Offset<fb::Value> value(std::int64_t number) { return wrap(fb::CreateInt(builder_, number)); }

  Offset<fb::Value> value(double number) {
    builder_.ForceDefaults(true);  // Or -0.0 would be left out, as equal to the default.
    const Offset<fb::Double> table = fb::CreateDouble(builder_, number);
    builder_.ForceDefaults(false);
    return wrap(table);
  }

  Offset<fb::Value> value(const std::string& text) {
    return wrap(fb::CreateString(builder_, builder_.CreateString(text)));
  }

  Offset<fb::Value> value(const std::vector<double>& numbers) {
    return wrap(fb::CreateDoubleListDirect(builder_, &numbers));
  }

  Offset<fb::Value> value(const TensorList& list) {
    if (list.is_optional) return wrap(fb::CreateOptionalTensorListDirect(builder_, &list.items));
    return wrap(fb::CreateTensorListDirect(builder_, &list.items));
  }

  // The integers become values of their own, after the method's.
  Offset<fb::Value> value(const ir::Ints& numbers) {
    std::vector<std::int64_t> indices;
    for (const std::int64_t number : numbers) {
      indices.push_back(std::ssize(tables_.values));
      tables_.values.push_back(value(number));
    }
    return wrap(fb::CreateIntListDirect(builder_, &indices));
  }

  Offset<fb::Value> value(const Tensor& tensor) {
    const ir::Type type{tensor.dtype, tensor.shape};
    const ir::Ints order =
        tensor.dim_order.empty() ? ir::identity_permutation(type.rank()) : tensor.dim_order;
    ensure(std::ssize(order) == type.rank() && ir::is_permutation(order),
           "{} is no dim order for {}", ir::to_string(order), ir::to_string(type));
    std::uint32_t data_index = 0;
    if (tensor.data) {
      ensure(std::ssize(*tensor.data) == type.size_bytes(), "{} bytes of data for {}",
             tensor.data->size(), ir::to_string(type));
      data_index = (tensor.address ? states_ : constants_).add(*tensor.data);
    }
    Offset<fb::Allocation> allocation;
    if (const auto& address = tensor.address) {
      allocation = fb::CreateAllocation(builder_, address->mem_id,
                                        static_cast<std::uint32_t>(address->offset),
                                        static_cast<std::uint32_t>(address->offset >> 32));
    }
    const std::vector<std::int32_t> sizes(tensor.shape.begin(), tensor.shape.end());
    const std::vector<std::uint8_t> dim_order(order.begin(), order.end());
    return wrap(fb::CreateTensorDirect(builder_, scalar_type_of(tensor.dtype), 0, &sizes,
                                       &dim_order, data_index, allocation));
  }

  Offset<fb::Instruction> instruction(const KernelCall& call) {
    const auto [entry, is_new] = tables_.kernel_indices.try_emplace(
        {call.name, call.overload}, static_cast<std::int32_t>(tables_.kernels.size()));
    if (is_new) {
      tables_.kernels.push_back(
          fb::CreateKernelDirect(builder_, call.name.c_str(), call.overload.c_str()));
    }
    const auto table = fb::CreateKernelCallDirect(builder_, entry->second, &call.arguments);
    return fb::CreateInstruction(builder_, fb::Action::KernelCall, table.Union());
  }

  Offset<fb::Instruction> instruction(const DelegateCall& call) {
    std::vector<Offset<fb::CompileSpec>> specs;
    for (const CompileSpec& spec : call.delegate.compile_specs) {
      const std::vector<std::uint8_t> bytes(spec.value.begin(), spec.value.end());
      specs.push_back(fb::CreateCompileSpecDirect(builder_, spec.key.c_str(), &bytes));
    }
    const auto index = static_cast<std::int32_t>(tables_.delegates.size());
    const auto data = fb::CreateBlobReference(builder_, true, segment_for(call.delegate.data));
    tables_.delegates.push_back(
        fb::CreateDelegateDirect(builder_, call.delegate.backend.c_str(), data, &specs));
    const auto table = fb::CreateDelegateCallDirect(builder_, index, &call.arguments);
    return fb::CreateInstruction(builder_, fb::Action::DelegateCall, table.Union());
  }

  Offset<fb::Instruction> instruction(const MoveValue& move) {
    const auto table = fb::CreateMove(builder_, move.source, move.destination);
    return fb::CreateInstruction(builder_, fb::Action::Move, table.Union());
  }

  Offset<fb::Instruction> instruction(const JumpUnless& jump) {
    const auto table = fb::CreateJumpUnless(builder_, jump.condition, jump.destination);
    return fb::CreateInstruction(builder_, fb::Action::JumpUnless, table.Union());
  }

  flatbuffers::FlatBufferBuilder builder_;
  Tables tables_;
  Pool constants_;
  Pool states_;
  std::vector<Offset<fb::Segment>> segments_;
  // Offsets, and views of the methods' data and the pools, which stay as they are until the end.
  std::vector<std::pair<std::uint64_t, ByteView>> segment_data_;
  std::uint64_t segments_size_ = 0;
  std::size_t earlier_segments_ = 0;  // Those of the methods that have been written.
};

}  // namespace

std::vector<std::uint64_t> memory_sizes(const memory::MemoryMap& map) {
  std::vector<std::uint64_t> sizes(2);
  for (const memory::RegionUse& region : map.regions) {
    // A tensor with no elements needs its region to exist too.
    if (region.used_bytes == 0 &&
        std::ranges::count(map.buffers, region.name, &memory::BufferUse::region) == 0) {
      continue;
    }
    sizes.resize(std::max<std::size_t>(sizes.size(), region.mem_id + 1));
    sizes[region.mem_id] = region.used_bytes;
  }
  return sizes;
}

Bytes write_program(const std::vector<Method>& methods) { return Writer().write(methods); }

}  // namespace paddock::pte
