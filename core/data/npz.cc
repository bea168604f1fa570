#include "core/data/npz.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "core/data/method_arrays.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "core/support/zip.h"

namespace paddock {
namespace {

using ir::Dtype;

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kNpySuffix = ".npy";
constexpr std::uint64_t kMaxHeaderBytes = 1 << 17;
constexpr const char* kHowToSave = "Save the arrays with numpy.savez(path, input_0=x, ...).";

struct NpyDtype {
  std::string_view code;
  Dtype dtype;
};

constexpr std::array<NpyDtype, 9> kNpyDtypes{{
    {"b1", Dtype::Bool},
    {"i1", Dtype::Int8},
    {"u1", Dtype::Uint8},
    {"i2", Dtype::Int16},
    {"i4", Dtype::Int32},
    {"i8", Dtype::Int64},
    {"f2", Dtype::Float16},
    {"f4", Dtype::Float32},
    {"f8", Dtype::Float64},
}};

struct NpyHeader {
  std::string_view descr;  // A byte order and a type code, such as <f4.
  bool fortran_order = false;
  ir::Shape shape;
};

// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<ir::Shape> shape;
    expect(take("{"));
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(take(":"));
      if (key == "descr") {
        if (take("[")) throw bad_input("holds records, not numbers").remedy(kHowToSave);
        descr = quoted();
      } else if (key == "fortran_order") {
        fortran_order = boolean();
      } else {
        expect(key == "shape");
        shape = sizes();
      }
      take(",");
    }
    expect(descr && !descr->empty() && fortran_order && shape);
    return {*descr, *fortran_order, *shape};
  }

 private:
  static void expect(bool holds) {
    if (!holds) throw bad_input("has a damaged header").remedy(kHowToSave);
  }

  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view quoted() {
    const std::string_view quote = take("\"") ? "\"" : "'";
    expect(quote == "\"" || take(quote));
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(take(quote));
    return text;
  }

  bool boolean() {
    if (take("True")) return true;
    expect(take("False"));
    return false;
  }

  ir::Shape sizes() {
    ir::Shape shape;
    expect(take("("));
    while (!take(")")) {
      std::int64_t size = 0;
      const auto [stop, failure] = std::from_chars(rest_.begin(), rest_.end(), size);
      expect(failure == std::errc{} && size >= 0 && std::ssize(shape) <= ir::kMaxRank);
      rest_ = {stop, rest_.end()};
      shape.push_back(size);
      take(",");
    }
    return shape;
  }

  std::string_view rest_;
};

Dtype dtype_described(std::string_view descr) {
  if (std::string_view("<>|=").contains(descr.front())) descr.remove_prefix(1);
  const auto* found = std::ranges::find(kNpyDtypes, descr, &NpyDtype::code);
  if (found != kNpyDtypes.end()) return found->dtype;
  if (descr.starts_with('O')) {
    throw bad_input("holds pickled Python objects, which Paddock never loads")
        .remedy("Save each input as an array of numbers: numpy.savez(path, input_0=x.numpy()).");
  }
  throw bad_input("has the NumPy type '{}', which no model takes", descr.substr(0, 16))
      .remedy("Convert it to the model's dtype, as in x.astype(numpy.float32).");
}

// Complex numbers are pairs of floats, as in a model.
ir::Type type_described(const NpyHeader& header) {
  if (header.descr != "<c8" && header.descr != "<c16")
    return {dtype_described(header.descr), header.shape};
  if (header.fortran_order)
    throw bad_input("is complex and in Fortran order")
        .remedy("Save numpy.ascontiguousarray of it.");
  ir::Type pairs{header.descr == "<c8" ? Dtype::Float32 : Dtype::Float64, header.shape};
  pairs.shape.push_back(2);
  return pairs;
}

std::int64_t checked_element_count(const ir::Shape& shape) {
  try {
    return ir::element_count(shape);
  } catch (const Error& error) {
    throw bad_input("is too large: {}", error.cause());
  }
}

// The header's text, and what follows it, from the start of a .npy file.
std::pair<std::string_view, ByteView> split_npy(ByteView file) {
  if (!text_of(file).starts_with(kNpyMagic)) {
    throw bad_input("is not in NumPy's format").remedy(kHowToSave);
  }
  const auto take = [&file](std::size_t count) {
    if (file.size() < count) throw bad_input("is truncated").remedy(kHowToSave);
    return std::exchange(file, file.subspan(count)).first(count);
  };
  take(kNpyMagic.size());
  const int version = std::to_integer<int>(take(2).front());
  if (version < 1 || version > 3) throw bad_input("has the unknown format version {}", version);
  std::size_t length = 0;
  for (int shift = 0; const std::byte digit : take(version == 1 ? 2 : 4)) {
    length |= std::to_integer<std::size_t>(digit) << std::exchange(shift, shift + 8);
  }
  const std::string_view header = text_of(take(length));
  return {header, file};
}

// Where and how a .npy file holds its array.
struct NpyLayout {
  ir::Type type;
  std::uint64_t data_offset = 0;
  bool big_endian = false;
  bool fortran_order = false;
};

// The names of methods come as a list of strings, which becomes a row of code points for each.
ir::Type type_described(const NpyHeader& header, std::string_view key) {
  const bool is_text = key == kCallsKey && header.descr.substr(1).starts_with('U');
  const auto width = is_text ? parse_integer<std::uint16_t>(header.descr.substr(2)) : std::nullopt;
  if (width && header.shape.size() == 1 && !header.fortran_order)
    return {Dtype::Int32, {header.shape[0], *width}};
  return type_described(header);
}

NpyLayout layout_of(std::string_view key, ByteView start, std::uint64_t file_size) {
  constexpr std::int64_t kMaxTransposedBytes = std::int64_t{512} << 20;
  const auto [text, rest] = split_npy(start);
  const NpyHeader header = NpyHeaderParser(text).parse();
  const ir::Type type = type_described(header, key);
  const std::uint64_t needed = checked_element_count(type.shape) * ir::size_of(type.dtype);
  const std::uint64_t offset = start.size() - rest.size();
  if (file_size - offset != needed) {
    throw bad_input("has {} bytes of data, but {} needs {}", file_size - offset,
                    ir::to_string(type), needed)
        .remedy(kHowToSave);
  }
  if (header.fortran_order && needed > kMaxTransposedBytes) {
    throw bad_input("is in Fortran order and over {} MiB", kMaxTransposedBytes >> 20)
        .remedy("Save numpy.ascontiguousarray of it.");
  }
  return {type, offset, header.descr.front() == '>', header.fortran_order};
}

// The bytes of one array, in logical order.
class NpyReader {
 public:
  NpyReader(NpyLayout layout, std::function<DataFile()> open)
      : layout_(std::move(layout)), open_(std::move(open)) {}

  Bytes read(std::uint64_t offset, std::uint64_t size) {
    std::unique_lock lock(mutex_);
    if (!file_) file_ = open_();
    if (layout_.fortran_order && !transposed_) transposed_.emplace("", transposed());
    lock.unlock();
    return transposed_ ? transposed_->read(offset, size) : read_stored(offset, size);
  }

 private:
  Bytes read_stored(std::uint64_t offset, std::uint64_t size) const {
    Bytes data = file_->read(layout_.data_offset + offset, size);
    if (data.size() != size) throw bad_input("the file became shorter while it was read");
    const std::int64_t width = ir::size_of(layout_.type.dtype);
    if (layout_.big_endian) {
      for (auto at = data.begin(); at != data.end(); at += width) std::reverse(at, at + width);
    }
    if (layout_.type.dtype == Dtype::Bool) {
      for (std::byte& flag : data) flag = std::byte{flag != std::byte{0}};
    }
    return data;
  }

  // In Fortran order each call is spread over the whole file.
  ir::Tensor transposed() const {
    const ir::Type& type = layout_.type;
    ir::Ints backwards = ir::identity_permutation(type.rank());
    std::ranges::reverse(backwards);
    return ir::Tensor(type.dtype, ir::permuted(type.shape, backwards),
                      read_stored(0, type.size_bytes()))
        .permuted(backwards);
  }

  NpyLayout layout_;
  std::function<DataFile()> open_;
  std::mutex mutex_;
  std::optional<DataFile> file_;
  std::optional<Array> transposed_;
};

Array open_npy(const std::string& key, ByteView start, std::uint64_t file_size,
               std::function<DataFile()> open) {
  try {
    const NpyLayout layout = layout_of(key, start, file_size);
    return {
        key, layout.type,
        std::bind_front(&NpyReader::read, std::make_shared<NpyReader>(layout, std::move(open)))};
  } catch (const Error& error) {
    throw bad_input("the array {} {}", key, error.cause()).remedy(error.advice());
  }
}

// Its arrays may be first read on different threads.
class SharedArchive {
 public:
  SharedArchive(const DataFile& file, std::string name)
      : zip_(file, kMaxNpzBytes), name_(std::move(name)) {}

  const ZipReader& zip() const { return zip_; }

  DataFile unpack(const std::string& entry) {
    const std::scoped_lock lock(mutex_);
    try {
      return zip_.unpack(entry);
    } catch (Error& error) {
      throw std::move(error).at(name_);
    }
  }

 private:
  ZipReader zip_;
  std::string name_;
  std::mutex mutex_;
};

Arrays open_arrays(const DataFile& file, const std::string& file_name) {
  const Bytes start = file.read(0, kMaxHeaderBytes);
  if (start.empty()) throw bad_input("the file of arrays is empty").remedy(kHowToSave);
  if (text_of(start).starts_with(kNpyMagic))
    return {open_npy("input_0", start, file.size(), [file] { return file; })};
  if (!text_of(start).starts_with("PK")) {
    throw bad_input("the file of arrays is neither .npz nor .npy").remedy(kHowToSave);
  }

  const auto archive = std::make_shared<SharedArchive>(file, file_name);
  const ZipReader& zip = archive->zip();
  Arrays arrays;
  std::set<std::string> keys;
  for (const std::string& name : zip.names()) {
    if (!name.ends_with(kNpySuffix)) {
      throw bad_input("the file of arrays holds {}, so NumPy did not write it", name)
          .remedy(kHowToSave);
    }
    const std::string key = name.substr(0, name.size() - kNpySuffix.size());
    if (!keys.insert(key).second) throw bad_input("the array {} is there twice", key);
    arrays.push_back(open_npy(key, zip.read_start(name, kMaxHeaderBytes), zip.size_of(name),
                              [archive, name] { return archive->unpack(name); }));
  }
  if (arrays.empty()) throw bad_input("the file of arrays holds none").remedy(kHowToSave);
  return arrays;
}

Dtype numpy_dtype(Dtype dtype) {
  if (dtype == Dtype::Bfloat16) return Dtype::Float32;
  return dtype == Dtype::Int48 ? Dtype::Int64 : dtype;
}

std::string npy_header(const ir::Type& type) {
  constexpr std::size_t kDataAlignment = 64;
  constexpr std::size_t kPreambleBytes = kNpyMagic.size() + 4;
  std::string sizes;
  for (const std::int64_t size : type.shape) sizes += fmt::format("{}, ", size);
  std::string header = fmt::format(
      "{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
      std::ranges::find(kNpyDtypes, numpy_dtype(type.dtype), &NpyDtype::dtype)->code, sizes);
  while ((kPreambleBytes + header.size() + 1) % kDataAlignment != 0) header += ' ';
  header += '\n';
  return fmt::format("{}{:c}{:c}{}{}{}", kNpyMagic, 1, 0, static_cast<char>(header.size()),
                     static_cast<char>(header.size() >> 8), header);
}

}  // namespace

Arrays open_npz(const DataFile& file, const std::string& name) {
  try {
    return open_arrays(file, name);
  } catch (Error& error) {
    throw std::move(error).at(name);
  }
}

ByteView npy_data(ByteView file) { return split_npy(file).second; }

void NpzWriter::add_array(const std::string& key, const ir::Type& type) {
  files_.emplace_back(key + std::string(kNpySuffix), DataFile::temporary());
  files_.back().second.append(bytes_of(npy_header(type)));
}

void NpzWriter::append(std::size_t array, const ir::Tensor& part) {
  files_.at(array).second.append(part.converted(numpy_dtype(part.dtype())).bytes());
}

DataFile NpzWriter::finish() const { return write_zip_file(files_); }

}  // namespace paddock
