#include "core/frontends/pt2/archive.h"

#include <algorithm>

#include "core/frontends/methods.h"
#include "core/frontends/pt2/schema.h"
#include "core/frontends/unknown_format.h"
#include "core/support/error.h"

namespace paddock::pt2 {
namespace {

constexpr std::uint64_t kMaxUnpackedBytes = std::uint64_t{4} << 30;
// PyTorch stores entries as they are. This leaves room for an archive that was zipped again.
constexpr std::uint64_t kMaxInflation = 4;
constexpr std::uint64_t kInflationAllowance = 64 << 20;

// A parsed JSON value takes far more memory than its text. Real exports have many bytes of text for
// each value, so a file with fewer is refused.
constexpr std::size_t kBytesPerJsonValue = 6;
constexpr std::size_t kJsonValueAllowance = 500'000;

constexpr std::string_view kGraphFolder = "models/";
constexpr std::string_view kGraphSuffix = ".json";
constexpr std::string_view kSavedName = "model";

ZipReader open_zip(ByteView file) {
  try {
    return {file, std::min(kMaxUnpackedBytes, file.size() * kMaxInflation + kInflationAllowance)};
  } catch (Error& error) {
    throw std::move(error).remedy("Copy the model again, or save it again with torch.export.save.");
  }
}

// The folder is named after the file as it was saved, which need not be its name now.
std::string find_root(const ZipReader& zip) {
  for (const std::string& name : zip.names()) {
    if (name.ends_with(fmt::format("{}{}{}", kGraphFolder, kSavedName, kGraphSuffix)))
      return name.substr(0, name.rfind(kGraphFolder));
  }
  for (const std::string& name : zip.names()) {
    const std::string root = name.substr(0, name.rfind(kGraphFolder));
    if (name.ends_with(kGraphSuffix) && zip.contains(root + "archive_format")) return root;
  }
  throw unknown_archive(zip.names());
}

std::vector<std::string> program_names(const ZipReader& zip, const std::string& root) {
  const std::string folder = root + std::string(kGraphFolder);
  std::vector<std::string> names;
  for (const std::string& entry : zip.names()) {
    if (!entry.starts_with(folder) || !entry.ends_with(kGraphSuffix)) continue;
    names.push_back(
        entry.substr(folder.size(), entry.size() - folder.size() - kGraphSuffix.size()));
  }
  require_few_methods(names.size());
  return names;
}

std::int64_t static_value(const Extent& extent) {
  if (!extent.traced || !extent.expression.empty())
    throw bad_input("a stored tensor has a dynamic size");
  return *extent.traced;
}

ir::Ints static_values(const std::vector<Extent>& extents) {
  ir::Ints values;
  for (const Extent& extent : extents) values.push_back(static_value(extent));
  return values;
}

}  // namespace

Archive::Archive(ByteView file) : zip_(open_zip(file)), root_(find_root(zip_)) {
  if (zip_.contains(root_ + "byteorder") && text_of(zip_.read(root_ + "byteorder")) == "big") {
    throw unsupported("the model was saved on a big-endian machine");
  }
  const std::vector<std::string> names = program_names(zip_, root_);
  const bool has_forward = std::ranges::count(names, "forward") > 0;
  for (const std::string& name : names) {
    programs_[name == kSavedName && !has_forward ? "forward" : name] =
        read_program(name, kJsonValueAllowance + file.size() / kBytesPerJsonValue);
  }
}

Export Archive::read_program(const std::string& name, std::size_t max_values) {
  const std::string graph = fmt::format("{}{}{}{}", root_, kGraphFolder, name, kGraphSuffix);
  Export program = parse_program({zip_.read(graph), max_values});
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string folder = fmt::format("{}data/{}/", root_, kind);
    const std::string index = fmt::format("{}{}_{}_config.json", folder, name, kind);
    if (!zip_.contains(index)) {
      throw bad_input("the archive has no index of its {}; PyTorch 2.8 and earlier pickled them",
                      kind)
          .remedy("Export the model again with PyTorch 2.9 or later.");
    }
    program.stored.merge(parse_tensor_index({zip_.read(index), max_values}, folder));
  }
  return program;
}

ir::Tensor Archive::load(const Export& program, const std::string& key) {
  const auto found = program.stored.find(key);
  if (found == program.stored.end())
    throw bad_input("the archive does not hold the tensor {}", key);
  const auto& [entry, meta, pickled] = found->second;
  if (pickled) {
    throw unsupported("the tensor {} is stored as a pickle, which Paddock never loads", key)
        .remedy(
            "Replace tensor subclasses with plain tensors before exporting. After torchao's "
            "quantize_, call torchao.utils.unwrap_tensor_subclass(model).");
  }
  if (!meta.dtype) {
    throw unsupported("the tensor {} has a dtype that Paddock lacks, such as float8", key)
        .remedy("Convert it to float32, int32 or int64 before exporting.");
  }

  auto storage = storages_.find(entry);
  if (storage == storages_.end()) {
    Bytes bytes = zip_.read(entry);
    const std::int64_t count = std::ssize(bytes) / size_of(*meta.dtype);
    if (*meta.dtype == ir::Dtype::Bool) {
      for (std::byte& flag : bytes) flag = std::byte{flag != std::byte{0}};
    }
    storage = storages_.emplace(entry, ir::Tensor(*meta.dtype, {count}, std::move(bytes))).first;
  }
  if (storage->second.dtype() != *meta.dtype)
    throw unsupported("the tensor {} shares its storage with one of another dtype", key);
  const ir::Shape shape = static_values(meta.sizes);
  // A stride of 0 could make a few stored bytes into gigabytes.
  if (ir::element_count(shape) >
      storage->second.elements() + static_cast<std::int64_t>(kInflationAllowance)) {
    throw bad_input("the tensor {} of shape {} is far larger than its stored data", key,
                    ir::to_string(shape));
  }
  return storage->second.strided(shape, static_values(meta.strides), static_value(meta.offset));
}

}  // namespace paddock::pt2
