#include "core/data/npz.h"

#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "tests/support/expectations.h"
#include "tests/support/zip.h"

namespace paddock {
namespace {

using ir::Dtype;
using namespace std::string_literals;

std::string npy_file(const std::string& header, const std::string& data) {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string npy_of(std::string_view descr, std::string_view shape, const std::string& data) {
  return npy_file(
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}\n", descr, shape), data);
}

Arrays read_npz(ByteView file) { return open_npz(DataFile::in_memory(file)); }

Arrays round_trip(const Arrays& arrays) {
  NpzWriter writer;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    writer.add_array(arrays[i].key, arrays[i].type);
    writer.append(i, arrays[i].whole());
  }
  return open_npz(writer.finish());
}

testing::AssertionResult array_refused(const std::string& npy, std::string_view phrase) {
  const Bytes archive = test::write_zip({{"frames.npy", bytes_of(npy)}});
  return test::fails_with(ErrorKind::BadInput, {"the array frames", phrase},
                          [&] { read_npz(archive); });
}

testing::AssertionResult file_refused(ByteView file, std::string_view phrase) {
  return test::fails_with(ErrorKind::BadInput, {phrase}, [&] { read_npz(file); });
}

TEST(Npz, RoundTripsEveryDtypeAndRank) {
  Arrays arrays;
  for (const Dtype dtype : {Dtype::Bool, Dtype::Int8, Dtype::Uint8, Dtype::Int16, Dtype::Int32,
                            Dtype::Int64, Dtype::Float16, Dtype::Float32, Dtype::Float64}) {
    for (const ir::Shape& shape : {ir::Shape{}, {3}, {2, 0}, {1, 2, 3}}) {
      arrays.push_back({fmt::format("a{}", arrays.size()), ir::Tensor::filled(dtype, shape, 1)});
    }
  }
  const Arrays back = round_trip(arrays);
  ASSERT_EQ(back.size(), arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    EXPECT_EQ(back[i].key, arrays[i].key);
    EXPECT_TRUE(back[i].whole() == arrays[i].whole()) << i;
  }
}

TEST(Npz, WidensWhatNumpyLacks) {
  const Arrays back = round_trip({{"a", ir::Tensor::filled(Dtype::Bfloat16, {2}, 1.5)}});
  EXPECT_TRUE(back.at(0).whole() == ir::Tensor::filled(Dtype::Float32, {2}, 1.5));
}

TEST(Npz, ReadsABareBigEndianArray) {
  const Arrays arrays = read_npz(bytes_of(npy_of("'>i2'", "(2,)", "\x01\x02\xff\xfe")));
  EXPECT_EQ(arrays.at(0).key, "input_0");
  EXPECT_EQ(arrays.at(0).whole().ints(), (ir::Ints{258, -2}));
}

TEST(Npz, PutsFortranOrderInLogicalOrder) {
  const std::string file =
      npy_file(R"({"shape": (2,3), "fortran_order": True, "descr": "|i1"})", "\1\4\2\5\3\6");
  const ir::Tensor tensor = read_npz(bytes_of(file)).at(0).whole();
  EXPECT_EQ(tensor.shape(), (ir::Shape{2, 3}));
  EXPECT_EQ(tensor.ints(), (ir::Ints{1, 2, 3, 4, 5, 6}));
}

TEST(Npz, RefusesBadArraysByKey) {
  EXPECT_TRUE(array_refused(npy_of("'|O'", "(1,)", "pickle"), "pickled"));
  EXPECT_TRUE(array_refused(npy_of("'<M8[s]'", "(1,)", "12345678"), "astype"));
  EXPECT_TRUE(array_refused(npy_of("[('a', '<i4')]", "(1,)", "1234"), "records"));
  EXPECT_TRUE(array_refused(npy_of("'<f4'", "(2,)", "1234"), "float32[2] needs 8"));
  EXPECT_TRUE(array_refused(npy_of("'<f4'", "(4294967296, 4294967296)", ""), "too large"));
  EXPECT_TRUE(array_refused(npy_of("'<f4'", "(-1,)", ""), "damaged header"));
  EXPECT_TRUE(array_refused(npy_of("''", "()", ""), "damaged header"));
  EXPECT_TRUE(array_refused(npy_file("{'descr': '<f4'}", ""), "damaged header"));
  EXPECT_TRUE(array_refused("text", "not in NumPy's format"));
}

TEST(Npz, RefusesEveryTruncation) {
  const std::string whole = npy_of("'<i2'", "(2,)", "1234");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(array_refused(whole.substr(0, size), "savez")) << size;
  }
}

TEST(Npz, RefusesOtherFiles) {
  EXPECT_TRUE(file_refused({}, "empty"));
  EXPECT_TRUE(file_refused(bytes_of("1,2,3\n"), "neither .npz nor .npy"));
  EXPECT_TRUE(file_refused(test::write_zip({{"x/data.pkl", bytes_of(".")}}), "x/data.pkl"));
}

}  // namespace
}  // namespace paddock
