#include <algorithm>

#include "core/formats/pte/file.h"
#include "core/formats/pte/program.h"
#include "core/formats/pte/scalar_type.h"

namespace paddock::pte {
namespace {

// Tensors may share their data, so a small file could otherwise ask for any amount of memory.
constexpr std::size_t kMaxCopiesOfData = 16;

ByteView bytes_in(const fb::Blob* blob) {
  return std::as_bytes(std::span(items(blob->bytes()).data(), items(blob->bytes()).size()));
}

class MethodReader {
 public:
  MethodReader(const File& file, std::size_t index)
      : file_(file), source_(*item(file.program().methods(), index, "method")) {}

  Method read() && {
    Method method{.name = std::string(text(source_.name())),
                  .inputs = ids(source_.inputs()),
                  .outputs = ids(source_.outputs())};
    for (const fb::Value* entry : items(source_.values())) method.values.push_back(value(*entry));
    for (const std::int64_t size : items(source_.memory_sizes()))
      method.memory_sizes.push_back(std::max<std::int64_t>(size, 0));
    if (items(source_.chains()).size() > 1) throw unsupported("the .pte has several chains");
    for (const fb::Instruction* entry : items(item(source_.chains(), 0, "chain")->instructions()))
      method.instructions.push_back(instruction(*entry));
    return method;
  }

 private:
  ValueId id(std::int64_t index) const {
    item(source_.values(), index, "value");
    return static_cast<ValueId>(index);
  }

  std::vector<ValueId> ids(const flatbuffers::Vector<std::int32_t>* indices,
                           bool has_nones = false) const {
    std::vector<ValueId> list;
    for (const std::int32_t index : items(indices))
      list.push_back(has_nones && index == -1 ? -1 : id(index));
    return list;
  }

  ByteView segment(std::uint32_t index) const {
    return file_.data_of(*item(file_.program().segments(), index, "segment"));
  }

  Bytes data_of(const fb::Tensor& tensor, std::size_t size) {
    const fb::Program& program = file_.program();
    const fb::Offsets* pool =
        tensor.allocation() != nullptr ? item(program.states(), 0, "state") : program.constants();
    ByteView data;
    if (pool == nullptr || items(pool->offsets()).size() == 0) {
      data = bytes_in(item(program.inline_constants(), tensor.data_index(), "constant"));
    } else {
      data = segment(pool->segment());
      data = data.subspan(
          std::min(item(pool->offsets(), tensor.data_index(), "constant"), data.size()));
    }
    copied_bytes_ += size;
    if (size > data.size() || copied_bytes_ > kMaxCopiesOfData * file_.bytes().size())
      throw damaged("its tensors have more data than the file");
    return {data.begin(), data.begin() + static_cast<std::ptrdiff_t>(size)};
  }

  Tensor tensor(const fb::Tensor& source) {
    const std::optional<ir::Dtype> dtype = dtype_of(source.scalar_type());
    if (!dtype)
      throw unsupported("a tensor has the unknown scalar type {}", int{source.scalar_type()});
    if (source.extras() != nullptr && source.extras()->external()) {
      throw unsupported("the tensor {} lies in another file", text(source.extras()->name()))
          .remedy("Export the program with its constants inside it.");
    }
    Tensor result{*dtype,
                  {items(source.sizes()).begin(), items(source.sizes()).end()},
                  {items(source.dim_order()).begin(), items(source.dim_order()).end()}};
    if (result.dim_order.size() != result.shape.size() || !ir::is_permutation(result.dim_order))
      throw damaged("a tensor has the dim order {}", ir::to_string(result.dim_order));
    const std::int64_t size = result.memory_type().size_bytes();
    if (const fb::Allocation* at = source.allocation())
      result.address = {at->mem_id(), std::uint64_t{at->offset_high()} << 32 | at->offset_low()};
    if (source.data_index() > 0) result.data = data_of(source, size);
    return result;
  }

  ir::Ints integers(const fb::IntList& list) const {
    ir::Ints numbers;
    for (const std::int64_t index : items(list.items())) {
      const fb::Int* number = item(source_.values(), index, "value")->content_as_Int();
      if (number == nullptr) throw damaged("a list of integers holds something else");
      numbers.push_back(number->value());
    }
    return numbers;
  }

  Value value(const fb::Value& source) {
    if (const auto* number = source.content_as_Int()) return number->value();
    if (const auto* truth = source.content_as_Bool()) return truth->value();
    if (const auto* number = source.content_as_Double()) return number->value();
    if (const auto* string = source.content_as_String()) return std::string(text(string->value()));
    if (const auto* stored = source.content_as_Tensor()) return tensor(*stored);
    if (const auto* list = source.content_as_IntList()) return integers(*list);
    if (const auto* list = source.content_as_DoubleList())
      return std::vector<double>(items(list->items()).begin(), items(list->items()).end());
    if (const auto* list = source.content_as_BoolList())
      return ir::Ints(items(list->items()).begin(), items(list->items()).end());
    if (const auto* list = source.content_as_TensorList()) return TensorList{ids(list->items())};
    if (const auto* list = source.content_as_OptionalTensorList())
      return TensorList{ids(list->items(), true), true};
    return {};
  }

  Delegate delegate(const fb::Delegate& source) const {
    if (source.data() == nullptr) throw damaged("a delegate has no data");
    const std::uint32_t index = source.data()->index();
    Delegate result{std::string(text(source.backend())),
                    source.data()->in_segment()
                        ? segment(index)
                        : bytes_in(item(file_.program().inline_delegate_data(), index, "blob"))};
    for (const fb::CompileSpec* spec : items(source.compile_specs())) {
      result.compile_specs.push_back({std::string(text(spec->key())),
                                      {items(spec->value()).begin(), items(spec->value()).end()}});
    }
    return result;
  }

  Instruction instruction(const fb::Instruction& source) const {
    if (const auto* call = source.action_as_KernelCall()) {
      const fb::Kernel* kernel = item(source_.kernels(), call->kernel(), "kernel");
      return KernelCall{std::string(text(kernel->name())), std::string(text(kernel->overload())),
                        ids(call->arguments())};
    }
    if (const auto* call = source.action_as_DelegateCall()) {
      return DelegateCall{delegate(*item(source_.delegates(), call->delegate(), "delegate")),
                          ids(call->arguments())};
    }
    if (const auto* move = source.action_as_Move())
      return MoveValue{id(move->source()), id(move->destination())};
    if (const auto* jump = source.action_as_JumpUnless();
        jump != nullptr && jump->destination() >= 0)
      return JumpUnless{id(jump->condition()), jump->destination()};
    // Freeing a tensor changes no result.
    if (const auto* freed = source.action_as_Free())
      return MoveValue{id(freed->value()), id(freed->value())};
    throw damaged("an instruction is of no known kind");
  }

  const File& file_;
  const fb::Method& source_;
  std::size_t copied_bytes_ = 0;
};

}  // namespace

Method read_method(ByteView file, std::size_t index) {
  return MethodReader(File(file), index).read();
}

}  // namespace paddock::pte
