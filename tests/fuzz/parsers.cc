#include "tests/fuzz/parsers.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/npz.h"
#include "core/formats/pte/program.h"
#include "core/formats/pte/replan.h"
#include "core/formats/tosa/file.h"
#include "core/ir/control/ops.h"
#include "core/ir/text.h"
#include "core/ir/tosa/ops.h"
#include "core/ir/tosa/spec.h"
#include "core/memory/solver/buffer_table.h"
#include "core/pipeline/compile.h"
#include "core/runtime/payload.h"
#include "core/support/error.h"
#include "core/support/size.h"
#include "core/target/target.h"
#include "tests/support/aten_ops.h"
#include "tests/support/custom_ops.h"
#include "tests/support/zip.h"

namespace paddock::fuzz {
namespace {

void compile_model(ByteView model) {
  compile({model.begin(), model.end()}, {.target = find_target("TOSA-1.0+INT+FP+int16")});
}

// The ZIP writer takes only names that are valid text.
bool is_plain(std::string_view name) {
  return std::ranges::all_of(name, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

// What Paddock wrote, it must read: a refusal is then a fault of the writer or of the reader.
template <typename Read>
auto read_back(Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw internal_error("cannot read what was written: {}", error.what());
  }
}

}  // namespace

void onnx_file(ByteView bytes) { compile_model(bytes); }

void tflite_file(ByteView bytes) { compile_model(bytes); }

void pt2_archive(ByteView bytes) { compile_model(bytes); }

void pt2_entries(ByteView bytes) {
  constexpr std::string_view kMark = "\n@@ ";
  const std::string_view text = text_of(bytes);
  std::vector<test::ZipEntry> entries;
  for (std::size_t mark = text.find(kMark); mark != std::string_view::npos;) {
    const std::size_t start = mark + kMark.size();
    mark = text.find(kMark, start);
    const std::string_view entry = text.substr(start, mark - start);
    const std::size_t newline = entry.find('\n');
    if (newline == std::string_view::npos) return;
    const std::string name = "model/" + std::string(entry.substr(0, newline));
    if (!is_plain(name) || std::ranges::count(entries, name, &test::ZipEntry::name) > 0) return;
    entries.push_back({name, bytes_of(entry.substr(newline + 1))});
  }
  if (!entries.empty()) compile_model(test::write_zip(entries));
}

void ir_text(ByteView bytes) {
  std::vector<const ir::Op*> ops;
  for (const auto family :
       {aten::all_ops(), tosa::all_ops(), control::all_ops(), custom::all_ops()}) {
    ops.insert(ops.end(), family.begin(), family.end());
  }
  const std::string text = ir::print(ir::parse(text_of(bytes), ops), {.origins = true});
  const ir::Graph again = read_back([&] { return ir::parse(text, ops); });
  ensure(ir::print(again, {.origins = true}) == text, "the text changes when it is read back");
}

void tosa_file(ByteView bytes) {
  tosa::read_tosa(bytes);
  compile_model(bytes);
}

void pte_file(ByteView bytes) {
  const Bytes replanned = pte::replan(bytes, {.regions = pte::regions_of(bytes)}).file;
  read_back([&] { return pte::regions_of(replanned); });
}

void npz_file(ByteView bytes) {
  constexpr std::int64_t kMostElements = 1 << 20;
  NpzWriter writer;
  for (std::size_t i = 0; const Array& array : open_npz(DataFile::in_memory(bytes))) {
    if (array.type.elements() > kMostElements) return;
    writer.add_array(array.key, array.type);
    writer.append(i++, array.whole());
  }
  read_back([&] { return open_npz(writer.finish()); });
}

void buffer_csv(ByteView bytes) { solver::read_buffer_table(text_of(bytes), "buffers.csv"); }

void target_file(ByteView bytes) { parse_target(text_of(bytes)); }

void tosa_spec(ByteView bytes) {
  const std::string text = tosa::to_string(tosa::parse_spec(text_of(bytes)));
  read_back([&] { return tosa::parse_spec(text); });
}

void quantity(ByteView bytes) {
  try {
    parse_size(text_of(bytes), "size");
  } catch (const Error&) {
    parse_count(text_of(bytes), "count");
  }
}

void payload(ByteView bytes) {
  Bytes copy(bytes.begin(), bytes.end());
  if (copy.size() >= sizeof(runtime::Header)) {
    // No mutation would get past the checksum.
    const std::uint32_t checksum = runtime::checksum_of(copy);
    std::memcpy(&copy[offsetof(runtime::Header, checksum)], &checksum, sizeof checksum);
  }
  if (runtime::find_defect(copy) != runtime::Defect::None) return;

  const runtime::Payload sound(copy.data());
  for (const runtime::Step& step : sound.steps()) {
    for (const runtime::Location& operand : sound.read(step.operands)) {
      const bool is_constant = operand.arena == runtime::Location::kInPayload;
      const std::uint64_t room = is_constant ? copy.size() : sound.arenas()[operand.arena].size;
      ensure(std::uint64_t{operand.offset} + operand.size <= room, "an operand is out of bounds");
    }
  }
}

}  // namespace paddock::fuzz
