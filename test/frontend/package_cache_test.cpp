// When a package is compiled again. The sources are in C, which compiles in no time.
#include <gmock/gmock.h>

#include <utility>

#include "frontend/package/compile.hpp"
#include "support/cache/cache.hpp"
#include "support/messages.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

class PackageCache : public testing::Test {
protected:
    PackageCache() {
        for (const char* each : {"src", "first", "second"}) create_directory(folder / each);
        write_file(folder / "second/value.h", "#define VALUE 1");
        write_file(source, "#include <errno.h>\n#include \"value.h\"\nint main(void) { return VALUE; }");
    }

    /// The exit status of the program.
    int result() const { return run_process({compile_package(BuildPlan{"net"}, commands)}).status; }

    void archive(const std::string& text) const {
        write_file(folder / "part.c", text);
        ASSERT_TRUE(run_process({"cc", "-c", folder / "part.c", "-o", folder / "part.o"}).succeeded());
        ASSERT_TRUE(run_process({"ar", "rcs", folder / "first/libpart.a", folder / "part.o"}).succeeded());
    }

    TemporaryFolder temporary;
    const Path folder = temporary.path(), source = folder / "src/main.c";
    const ScopedVariable place{"MLN_CACHE_DIR", (folder / "cache").string()}, on{"MLN_BUILD_CACHE", "on"};
    Commands commands{{{"cc", "-I" + (folder / "first").string(), "-I", folder / "second", "-c", source}}, {"cc"}};
};

TEST_F(PackageCache, ANewHeaderThatHidesAnotherCounts) {
    EXPECT_EQ(result(), 1);
    write_file(folder / "first/value.h", "#define VALUE 2");
    EXPECT_EQ(result(), 2);
    write_file(folder / "src/value.h", "#ifndef VALUE\n#define VALUE 3\n#endif");
    EXPECT_EQ(result(), 3);
    write_file(folder / "second/errno.h", "#define VALUE 4");
    EXPECT_EQ(result(), 4);

    take_cache_summary();
    create_directory(folder / "src/build");
    write_file(folder / "first/unused.h", "");
    EXPECT_EQ(result(), 4);
    EXPECT_EQ(take_cache_summary(), "1 of 1 packages");
}

TEST_F(PackageCache, AStaticLibraryCountsThoughOnlyItsNameIsGiven) {
    write_file(source, "int part(void);\nint main(void) { return part(); }");
    commands.link_flags = {"-L" + (folder / "first").string(), "-lpart"};
    archive("int part(void) { return 5; }");
    EXPECT_EQ(result(), 5);
    archive("int part(void) { return 6; }");
    EXPECT_EQ(result(), 6);
}

TEST_F(PackageCache, ARelativeFolderIsFoundFromWhereTheBuildRuns) {
    commands.compile = {{"cc", "-I.", "-c", source}};
    write_file(folder / "first/value.h", "#define VALUE 2");
    const Path before = std::filesystem::current_path();
    for (const auto& [place, value] : {std::pair{"second", 1}, {"first", 2}}) {
        current_path(folder / place);
        EXPECT_EQ(result(), value);
    }
    current_path(before);
}

TEST_F(PackageCache, ANewHeaderBesideTheOneThatIncludesItCounts) {
    create_directory(folder / "first/part");
    write_file(folder / "first/part/part.h", "#  include \"value.h\"");
    write_file(source, "#include <part/part.h>\nint main(void) { return VALUE; }");
    EXPECT_EQ(result(), 1);
    write_file(folder / "first/part/value.h", "#define VALUE 2");
    EXPECT_EQ(result(), 2);
}

TEST_F(PackageCache, AHeaderThatWasOnlyAskedForCounts) {
    write_file(source,
               "int main(void) { return 0\n#if __has_include(\"a.h\")\n+ 1\n#endif\n"
               "#if __has_include ( <more/b.h> )\n+ 2\n#endif\n; }");
    create_directory(folder / "second/more");
    EXPECT_EQ(result(), 0);
    write_file(folder / "src/a.h", "");
    EXPECT_EQ(result(), 1);
    write_file(folder / "second/more/b.h", "");
    EXPECT_EQ(result(), 3);
    remove(folder / "src/a.h");
    EXPECT_EQ(result(), 2);
}

TEST_F(PackageCache, FoldersCountHoweverTheyAreGiven) {
    write_file(folder / "flags", "-I" + (folder / "src/../first").string());
    commands.compile = {{"cc", "@" + (folder / "flags").string(), "-c", source}};
    create_directory(folder / "third");
    const ScopedVariable path("CPATH", (folder / "third").string() + ":" + (folder / "second").string());
    EXPECT_EQ(result(), 1);
    write_file(folder / "third/value.h", "#define VALUE 2");
    EXPECT_EQ(result(), 2);
    write_file(folder / "first/value.h", "#define VALUE 3");
    EXPECT_EQ(result(), 3);
    write_file(folder / "flags", "");
    EXPECT_EQ(result(), 2);
}

TEST_F(PackageCache, AFileThatIsHandedOnToTheLinkerCounts) {
    write_file(source, "int part(void);\nint main(void) { return part(); }");
    const std::string first = folder / "first";
    for (const std::string& flag : {"-Wl,--as-needed," + first + "/libpart.a", "-Wl,-L," + first + ",-lpart"}) {
        commands.link_flags = {flag};
        for (const int value : {5, 6}) {
            archive("int part(void) { return " + std::to_string(value) + "; }");
            EXPECT_EQ(result(), value) << flag;
        }
    }
}

TEST_F(PackageCache, WhatNativeStandsForCounts) {
    // A compiler that takes the CPU from a variable.
    write_file(folder / "compiler", "shift; exec cc -DCPU=$PRETENDED_CPU \"$@\"");
    write_file(source, "int main(void) { return CPU; }");
    commands.compile = {{"sh", folder / "compiler", "-march=native", "-c", source}};
    for (const int cpu : {1, 2}) {
        const ScopedVariable pretended("PRETENDED_CPU", std::to_string(cpu));
        EXPECT_EQ(result(), cpu);
        take_cache_summary();
        EXPECT_EQ(result(), cpu);
        EXPECT_EQ(take_cache_summary(), "1 of 1 packages");
    }
}

TEST_F(PackageCache, TheDateOfTheSourcesCounts) {
    write_file(source, "int main(void) { return __TIME__[7]; }");
    for (const char* second : {"1", "2"}) {
        const ScopedVariable date("SOURCE_DATE_EPOCH", second);
        EXPECT_EQ(result(), *second);
    }
}

TEST_F(PackageCache, WarningsAreRepeatedAndTheProgramOutlivesItsEntry) {
    write_file(folder / "second/value.h", "#warning take care\n#define VALUE 1");
    std::string printed;
    const auto before = std::exchange(listener().pass_on, [&](std::string_view output) { printed += output; });
    EXPECT_EQ(result(), 1);
    const std::string first = std::exchange(printed, "");
    take_cache_summary();
    const Path program = compile_package(BuildPlan{"net"}, commands);
    listener().pass_on = before;
    EXPECT_EQ(take_cache_summary(), "1 of 1 packages");
    EXPECT_THAT(first, HasSubstr("take care"));
    EXPECT_EQ(printed, first);
    remove_all(folder / "cache/store-1/packages");
    EXPECT_EQ(run_process({program}).status, 1);
}

}  // namespace
}  // namespace Mln
