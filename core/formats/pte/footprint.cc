#include "core/formats/pte/footprint.h"

#include "core/formats/pte/file.h"

namespace paddock::pte {
namespace {

// ExecuTorch 1.4's structures, each with what aligning it may cost.
constexpr std::uint64_t kPointer = 8;
constexpr std::uint64_t kValue = 16;
constexpr std::uint64_t kTensor = 72;
constexpr std::uint64_t kList = 32;
constexpr std::uint64_t kCall = 24;
constexpr std::uint64_t kDelegate = 48;
constexpr std::uint64_t kCompileSpec = 24;
constexpr std::uint64_t kKernelKeyPart = 48;  // For each argument, while its kernel is looked up.
constexpr std::uint64_t kMethod = 256;

// Beyond the value itself. Sizes, strings and doubles stay in the file.
std::uint64_t content_bytes(const fb::Value& value) {
  if (const auto* tensor = value.content_as_Tensor()) {
    return kTensor + sizeof(std::int32_t) * items(tensor->sizes()).size();
  }
  if (const auto* list = value.content_as_IntList()) {
    return kList + 2 * kPointer * items(list->items()).size();
  }
  if (const auto* list = value.content_as_TensorList()) {
    return kList + 2 * kPointer * items(list->items()).size();
  }
  if (const auto* list = value.content_as_OptionalTensorList()) {
    return kList + 3 * kPointer * items(list->items()).size();
  }
  return value.content_as_String() != nullptr || value.content_as_DoubleList() != nullptr ? kList
                                                                                          : 0;
}

std::uint64_t instruction_bytes(const fb::Instruction& instruction, std::uint64_t temp_bytes) {
  if (const auto* call = instruction.action_as_DelegateCall()) {
    return kCall + kPointer * items(call->arguments()).size();
  }
  const auto* call = instruction.action_as_KernelCall();
  const std::uint64_t arguments = call == nullptr ? 0 : items(call->arguments()).size();
  // A key that the temp allocator cannot hold comes from the method's, and stays there.
  const std::uint64_t key = kKernelKeyPart * arguments;
  return kCall + kPointer * arguments + (key > temp_bytes ? key : 0);
}

std::uint64_t method_bytes(const fb::Method& method, std::uint64_t temp_bytes) {
  // Arm's runner keeps a second list of the inputs.
  std::uint64_t bytes = kMethod + (kValue + 1) * items(method.inputs()).size();
  for (const fb::Value* value : items(method.values())) bytes += kValue + content_bytes(*value);
  for (const fb::Delegate* delegate : items(method.delegates())) {
    bytes += kDelegate + kCompileSpec * items(delegate->compile_specs()).size();
  }
  for (const fb::Chain* chain : items(method.chains())) {
    for (const fb::Instruction* instruction : items(chain->instructions())) {
      bytes += instruction_bytes(*instruction, temp_bytes);
    }
  }
  return bytes;
}

}  // namespace

std::uint64_t runtime_bytes(ByteView file, std::uint64_t temp_bytes) {
  const File verified(file);
  std::uint64_t bytes = 0;
  for (const fb::Method* method : items(verified.program().methods()))
    bytes += method_bytes(*method, temp_bytes);
  return bytes;
}

}  // namespace paddock::pte
