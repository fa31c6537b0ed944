// Diagnostics, files, hashes, processes and the lexer.
#include <csignal>

#include "support/error_of.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/lexer.hpp"
#include "support/process.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Diagnostic, ShowsLineCaretAndNotes) {
    EXPECT_EQ(render({"no such key", Location{"a.toml", 14, 3, 4, "x.name = 1"}, {"remove it"}}),
              "a.toml:14:3: error: no such key\n"
              "  14 | x.name = 1\n"
              "     |   ^~~~\n"
              "  note: remove it");
}

TEST(Diagnostic, CaretFollowsTabsAndWideCharacters) {
    EXPECT_THAT(render({"odd", Location{"a", 1, 4, 1, "\té x"}}), testing::EndsWith("| \t  ^"));
}

TEST(Diagnostic, ErrorRendersAll) {
    EXPECT_STREQ(Error(std::vector<Diagnostic>{{"one"}, {"two"}}).what(), "error: one\nerror: two");
}

TEST(Diagnostic, SuggestsOnlyNearWords) {
    const std::vector<std::string> words{"sources", "exports", "includes", "source_map"};
    EXPECT_THAT(nearest("soruces", words), ElementsAre("sources"));
    EXPECT_THAT(suggest("EXPORTS", words), ElementsAre("did you mean \"exports\"?"));
    EXPECT_THAT(suggest("weights", words), IsEmpty());
}

TEST(Files, BytesSurviveWritingReadingAndMapping) {
    const TemporaryFolder folder;
    for (const size_t size : {0, 1, 200003}) {
        std::string bytes(size, '\0');
        for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i * 7);
        write_file(folder.path() / "data", bytes);
        EXPECT_TRUE(read_file(folder.path() / "data") == bytes);
        EXPECT_TRUE(MappedFile(folder.path() / "data").bytes() == bytes);
    }
}

TEST(Files, WriterAlignsWithZeros) {
    const TemporaryFolder folder;
    FileWriter writer(folder.path() / "data");
    writer.write("ab");
    writer.align(4);
    writer.align(4);
    writer.close();
    EXPECT_EQ(read_file(folder.path() / "data"), std::string("ab\0\0", 4));
}

TEST(Files, FailuresNamePathAndCause) {
    const TemporaryFolder folder;
    EXPECT_THAT(message_of([&] { read_file(folder.path() / "absent"); }), HasSubstr("absent: No such file"));
    EXPECT_THAT(message_of([&] { read_file(folder.path()); }), HasSubstr("Is a directory"));
    EXPECT_THAT(message_of([&] { return MappedFile(folder.path()); }), HasSubstr("Is a directory"));
    EXPECT_THAT(message_of([&] { write_file(folder.path() / "absent/file", "x"); }), HasSubstr("cannot write"));
}

TEST(Files, OutputsAppearAllOrNotAtAll) {
    const TemporaryFolder outputs;
    write_file(outputs.path() / "a", "old");
    fs::create_directory(outputs.path() / "b");
    {
        const TemporaryFolder staging(outputs.path());
        write_file(staging.path() / "a", "new");
        write_file(staging.path() / "b", "new");
        EXPECT_THROW(staging.publish(), Error);
        EXPECT_EQ(read_file(outputs.path() / "a"), "old");
        fs::remove(outputs.path() / "b");
        staging.publish();
    }
    EXPECT_EQ(read_file(outputs.path() / "a"), "new");
    EXPECT_EQ(std::distance(fs::directory_iterator(outputs.path()), {}), 2);
}

TEST(Hash, IsXxh3OfAllPieces) {
    EXPECT_EQ(hash_of(""), "99aa06d3014798d86001c324468d497f");
    Hasher hasher;
    hasher.add("ab");
    hasher.add("c");
    EXPECT_EQ(hasher.digest(), hash_of("abc"));
    EXPECT_NE(hash_of("abc"), hash_of("abd"));
}

TEST(Process, ReportsOutputStatusAndSignal) {
    EXPECT_EQ(run_process({"printf", "%s", "$HOME; *"}).output, "$HOME; *");
    const ProcessResult failed = run_process({"sh", "-c", "echo why >&2; exit 3"});
    EXPECT_EQ(failed.status, 3);
    EXPECT_EQ(failed.errors, "why\n");
    const ProcessResult ended = run_process({"sh", "-c", "kill -TERM $$"});
    EXPECT_EQ(ended.signal, SIGTERM);
    EXPECT_FALSE(ended.succeeded());
    EXPECT_THAT(message_of([] { run_process({"mlnc-no-such-program"}); }),
                HasSubstr("cannot run mlnc-no-such-program"));
}

TEST(Process, ALostStatusIsNoSuccess) {
    const auto before = std::signal(SIGCHLD, SIG_IGN);
    EXPECT_THAT(message_of([] { run_process({"false"}); }), HasSubstr("cannot learn how false ended"));
    std::signal(SIGCHLD, before);
}

TEST(Lexer, ReadsEveryByteThatQuoteWrites) {
    std::string bytes;
    for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
    const std::string quoted = quote(bytes);
    EXPECT_EQ(Lexer(quoted).string(), bytes);
}

TEST(Lexer, ReadsDimensionsAndLocatesFaults) {
    Lexer lexer("// comment\r\nh in 32..960 multiple_of 32\r\n  f33", "a.ir");
    EXPECT_EQ(text_of(lexer.dimension()), "h in 32..960 multiple_of 32");
    EXPECT_THAT(message_of([&] { lexer.dtype(); }), HasSubstr("a.ir:3:3: error: \"f33\" is not an element type"));
}

TEST(Lexer, CountsColumnsInCharacters) {
    Lexer lexer("\"größe\" f33", "a.ir");
    lexer.string();
    EXPECT_THAT(message_of([&] { lexer.dtype(); }), HasSubstr("a.ir:1:9: error"));
}

TEST(Lexer, MakesIdentifiers) {
    EXPECT_EQ(make_identifier("3d-net.v2"), "_3d_net_v2");
    EXPECT_FALSE(is_identifier(""));
}

}  // namespace
}  // namespace Mln
