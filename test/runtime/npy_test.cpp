#include "runtime/npy.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "runtime/extents.hpp"
#include "runtime/tiny_model.hpp"
#include "support/error_of.hpp"

namespace Mln {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;

class Npy : public testing::Test {
protected:
    /// A file of version 1, laid out as NumPy does it.
    static std::string file_of(std::string_view type, std::string_view shape, std::string_view data,
                               std::string_view fortran = "False") {
        const std::string header =
            fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}", type, fortran, shape);
        return fmt::format("{}{:117}\n{}", "\x93NUMPY\1\0v\0"sv, header, data);
    }

    Runtime::Tensor read(std::string_view bytes) const {
        write_file(path, bytes);
        return read_npy(path);
    }

    TemporaryFolder folder;
    Path path = folder.path() / "a.npy";
};

TEST_F(Npy, WritesWhatNumPyWrites) {
    write_npy(path, view_of(DType::Int16, {2}, std::vector<int16_t>{1, -2}));
    EXPECT_EQ(read_file(path), file_of("'<i2'", "(2,)", "\1\0\xFE\xFF"sv));
    write_npy(path, view_of(DType::Bool, {}, std::vector<uint8_t>{1}));
    EXPECT_EQ(read_file(path), file_of("'|b1'", "()", "\1"));
}

TEST_F(Npy, ReadsBackEveryTypeAndShape) {
    for (const char* name : {"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"}) {
        for (const Extents& shape : {Extents{}, {7}, {3, 0, 2}, {2, 1, 17}}) {
            const DType dtype = *parse_dtype(name);
            std::vector<uint8_t> bytes(byte_count(dtype, shape));
            std::iota(bytes.begin(), bytes.end(), 1);
            write_npy(path, view_of(dtype, shape, bytes));
            const Runtime::Tensor tensor = read_npy(path);
            EXPECT_EQ(type_text(tensor.dtype(), tensor.shape()), type_text(dtype, shape));
            EXPECT_EQ(values_of<uint8_t>(tensor), bytes);
        }
    }
}

TEST_F(Npy, WritesBFloat16AsFloat32AndNamesWhatItCannotWrite) {
    write_npy(path, view_of(DType::BFloat16, {2}, std::vector<uint16_t>{0x3FC0, 0xC000}));
    EXPECT_THAT(values_of<float>(read_npy(path)), ElementsAre(1.5, -2));
    EXPECT_THAT(message_of([&] { write_npy(path, {DType::Int4, {0}}); }), HasSubstr("NumPy has no type i4"));
}

TEST_F(Npy, ConvertsFortranOrderAndBigEndian) {
    EXPECT_THAT(values_of<uint8_t>(read(file_of("'|u1'", "(2, 3, 2)", "\0\6\2\10\4\12\1\7\3\11\5\13"sv, "True"))),
                ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    EXPECT_THAT(values_of<float>(read(file_of("'>f4'", "(2,)", "\x3F\xC0\0\0\xC0\0\0\0"sv))), ElementsAre(1.5, -2));
}

TEST_F(Npy, ReadsTheLongerHeaderOfVersionTwo) {
    const std::string bytes = file_of("'|u1'", "(1,)", "\7").replace(6, 4, "\2\0v\0\0\0"sv);
    EXPECT_THAT(values_of<uint8_t>(read(bytes)), ElementsAre(7));
}

TEST_F(Npy, NamesWhatItCannotRead) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "not a .npy file"},
        {"PK\3\4", ".npz"},
        {"\x93NUMPY\1", "truncated"},
        {"\x93NUMPY\11\1", "unknown .npy version 9"},
        {file_of("'<f4'", "(2,)", "1234567"), "truncated"},
        {file_of("'<f4'", "(1000000000000,)", ""), "truncated"},
        {file_of("'<f4'", "(1,)", "123456"), "2 more bytes"},
        {file_of("'<c8'", "()", "12345678"), "NumPy type \"<c8\""},
        {file_of("'|O'", "()", ""), "NumPy type \"|O\""},
        {file_of("[('a', '<f4')]", "()", "1234"), "structured array"},
        {file_of("'<f4'", "(-1,)", ""), "negative extent"},
        {file_of("'<f4'", "(4294967296, 4294967296)", ""), "too large"},
        {file_of("'<f4'", "(two,)", ""), "header is damaged"},
    };
    for (const auto& each : cases)
        EXPECT_THAT(message_of([&] { read(each.first); }), testing::AllOf(HasSubstr("a.npy"), HasSubstr(each.second)));
}

}  // namespace
}  // namespace Mln
