#pragma once

#include <map>
#include <string>

#include "core/frontends/pt2/export.h"
#include "core/ir/tensor.h"
#include "core/support/zip.h"

namespace paddock::pt2 {

// A .pt2 file, read without PyTorch and without unpickling anything. The bytes must outlive it.
class Archive {
 public:
  // For any other kind of file, the error says what it is and how to get a .pt2 from it.
  explicit Archive(ByteView file);

  // By the names of their methods. The one that torch.export.save writes is forward.
  const std::map<std::string, Export>& programs() const { return programs_; }
  // By its key in `program.stored`.
  ir::Tensor load(const Export& program, const std::string& key);

 private:
  Export read_program(const std::string& name, std::size_t max_values);

  ZipReader zip_;
  std::string root_;
  std::map<std::string, Export> programs_;
  std::map<std::string, ir::Tensor> storages_;
};

}  // namespace paddock::pt2
