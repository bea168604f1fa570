// Functionalization: PyTorch's mutable, aliasing tensors on top of immutable values.
//
// A tensor is either a storage or a view of another tensor, and a view remembers the nodes that
// made it. Reading a view after a write replays those nodes; writing through it undoes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/transforms/decompose/call.h"
#include "core/transforms/decompose/padded.h"

namespace paddock::pt2 {

enum class TensorId : std::size_t {};

class Memory {
 public:
  TensorId add_storage(ir::Value contents);
  // `contents` is a chain of data movement that starts at the parent's widened value.
  TensorId add_view(TensorId parent, ir::Value contents);
  bool only_moves(TensorId parent, ir::Value contents);  // Whether it is such a chain.
  // Called when another tensor may or may not be a view of this one. Neither may be written then.
  void forbid_writes(TensorId tensor);

  // A view of all of a tensor, with this length in place of its own.
  TensorId with_length(TensorId parent, const aten::Length& length);
  bool has_lengths() const { return has_lengths_; }

  ir::Value read(TensorId tensor);  // Refuses a tensor whose size depends on the data.
  aten::Padded read_padded(TensorId tensor) { return {contents_of(tensor), at(tensor).length}; }
  void write(TensorId tensor, ir::Value contents);
  bool was_written(TensorId tensor) const { return storage_of(tensor).version > 0; }
  bool share_storage(TensorId a, TensorId b) const { return &storage_of(a) == &storage_of(b); }

 private:
  struct Tensor {
    TensorId storage;
    std::optional<TensorId> parent;
    ir::Values steps;  // From the parent to this view.
    ir::Value contents;
    std::int64_t version = 0;  // Of the storage, when `contents` was right.
    bool writable = true;
    aten::Length length;
  };

  Tensor& at(TensorId tensor) { return tensors_[static_cast<std::size_t>(tensor)]; }
  const Tensor& storage_of(TensorId tensor) const;
  ir::Value contents_of(TensorId tensor);

  std::vector<Tensor> tensors_;
  bool has_lengths_ = false;
};

// Whether both show the same elements of a storage in the same order.
bool laid_out_alike(const aten::StorageView& a, const aten::StorageView& b);

}  // namespace paddock::pt2
