// Building providers: what comes out, and what is refused.
#include "application/native_commands.hpp"
#include "application/provider_plans.hpp"
#include "runtime/provider/library.hpp"
#include "support/error_of.hpp"
#include "support/process.hpp"
#include "support/triple.hpp"

namespace Mln::Test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string foreign = is_foreign("aarch64") ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu";

std::string refusal(const BuildPlan& plan, const std::string& triple = find_target().triple) {
    return message_of([&] { built(plan, triple); });
}

BuildPlan exporting(BuildPlan plan, const std::string& name) {
    plan.exports.push_back({name, {"synps.toml", 7, 3}});
    return plan;
}

std::string inspected(const std::string& bytes, std::vector<std::string> command) {
    const TemporaryFolder folder;
    write_file(command.emplace_back(folder.path() / "provider.so"), bytes);
    return run_process(command).output;
}

TEST(Native, ExportsOneSymbolAndNamesNoFolder) {
    BuildPlan plan = exporting(greeter_plan(), "greet");
    plan.compiler = {"c++", {}};  // $CXX may add flags that name folders.
    const std::string bytes = built(plan);
    EXPECT_EQ(inspected(bytes, {"nm", "--dynamic", "--defined-only", "--just-symbols"}), "mln_provider_table\n");
    EXPECT_THAT(inspected(bytes, {"readelf", "--dynamic"}), AllOf(HasSubstr("libstdc++"), Not(HasSubstr("PATH"))));
    EXPECT_EQ(bytes.find(MLN_SOURCE_DIR), std::string::npos);
    EXPECT_THAT(inspected(built(plain_plan()), {"readelf", "--dynamic"}), Not(HasSubstr("libstdc++")));
}

TEST(Native, GivesTheSameBytesInAnyFolderAndFollowsEdits) {
    const TemporaryFolder folder;
    BuildPlan copy = plain_plan();
    copy.sources = {folder.path() / "a b;$(c)" / "plain.c"};
    create_directory(copy.sources[0].parent_path());
    std::string source = read_file(provider_folder / "plain.c");
    write_file(copy.sources[0], source);
    EXPECT_TRUE(built(copy) == built(plain_plan()));

    write_file(copy.sources[0], source.replace(source.find("today"), 5, "again"));
    EXPECT_THAT(built(copy), HasSubstr("{not} again"));
}

TEST(Native, CompilesCAmongCppSources) {
    const TemporaryFolder folder;
    BuildPlan plan = plain_plan({"OUTSIDE=outside"});
    plan.language = Language::Cpp;
    plan.flags = {"-std=c++17", "-Werror"};
    write_file(plan.sources.emplace_back(folder.path() / "more.cpp"),
               "static_assert(__cplusplus == 201703);\nextern \"C\" int outside(void*) { return *new int(0); }\n");
    EXPECT_EQ(refusal(exporting(plan, "outside")), "no error");
}

TEST(Native, SuggestsTheNearestExport) {
    EXPECT_THAT(refusal(exporting(greeter_plan(), "great")),
                AllOf(HasSubstr("synps.toml:7:3: error: provider \"greeter\" does not publish \"great\""),
                      HasSubstr("did you mean \"greet\"?")));
    EXPECT_THAT(refusal(exporting(plain_plan(), "xylophone")), HasSubstr("it has \"source\", \"count\""));
    EXPECT_THAT(refusal(plain_plan({"TABLE=other"})), HasSubstr("provider \"plain\" exports nothing"));
}

TEST(Native, SaysWhatAPublishedFunctionTakes) {
    const TemporaryFolder folder;
    BuildPlan plan = greeter_plan();
    plan.sources = {folder.path() / "wrong.cpp"};
    write_file(plan.sources[0],
               "#include <mln/sdk/native.hpp>\nint twice(int x) { return 2 * x; }\nPUBLISH(twice, twice)\n");
    EXPECT_THAT(refusal(plan), HasSubstr("a published function is `Buffer f(Buffer)`"));
}

TEST(Native, ChecksTheTable) {
    EXPECT_THAT(refusal(plain_plan({"VERSION=2"})),
                HasSubstr("provider \"plain\" is for version 2 of the provider ABI, and this release has version 1"));
    EXPECT_THAT(refusal(plain_plan({"SIZE=16"})),
                HasSubstr("the table of provider \"plain\" has version 1 and size 16"));
    EXPECT_THAT(refusal(plain_plan({"TWICE"})), HasSubstr("provider \"plain\" has two functions named \"count\""));
}

TEST(Native, OutlivesAProviderThatCrashesOrExits) {
    EXPECT_THAT(refusal(plain_plan({"CRASH=abort()"})), HasSubstr("provider \"plain\" crashed with signal 6"));
    EXPECT_THAT(refusal(plain_plan({"CRASH=exit(3)"})), HasSubstr("provider \"plain\" exited with status 3"));
}

TEST(Native, NamesWhatIsMissing) {
    EXPECT_THAT(refusal(plain_plan({"OUTSIDE=nowhere"})), AllOf(HasSubstr("does not link"), HasSubstr("nowhere")));
    BuildPlan plan = plain_plan();
    plan.compiler = {"no-such-compiler", {}};
    EXPECT_THAT(refusal(plan),
                AllOf(HasSubstr("provider \"plain\" needs a C compiler"), HasSubstr("toolchain.c.native")));
}

TEST(Native, FindsALibraryByItsPathAndNamesItOnceItIsGone) {
    const TemporaryFolder folder;
    const Path source = folder.path() / "extra.c", library = folder.path() / "libextra.so.3";
    write_file(source, "int extra(void* call) { return !call; }\n");
    ASSERT_TRUE(
        run_process({"cc", "-shared", "-fPIC", "-Wl,-soname,libextra.so.3", source, "-o", library}).succeeded());
    BuildPlan plan = plain_plan({"OUTSIDE=extra"});
    plan.libraries = {library};
    const std::string bytes = built(exporting(plan, "outside"));

    remove(library);
    EXPECT_THAT(message_of([&] { ProviderLibrary("plain", bytes); }),
                AllOf(HasSubstr("provider \"plain\""), HasSubstr("libextra.so.3"), HasSubstr("must be installed")));
}

TEST(Native, BuildsForAnotherArchitecture) {
    EXPECT_THAT(inspected(built(exporting(plain_plan(), "reverse"), foreign), {"readelf", "--file-header"}),
                HasSubstr(is_foreign("aarch64") ? "AArch64" : "X86-64"));
    EXPECT_THAT(refusal(exporting(plain_plan(), "revrse"), foreign), HasSubstr("did you mean \"reverse\"?"));
}

TEST(Native, RefusesAToolchainThatDoesNotFitTheTriple) {
    BuildPlan plan = plain_plan();
    EXPECT_THAT(refusal(plan, "thumbv7em-none-eabihf"), HasSubstr("needs Linux to load it"));
    plan.compiler = {"gcc", {}};
    EXPECT_THAT(refusal(plan, foreign), HasSubstr("its compiler makes code for another architecture"));
    plan.triple = {foreign, {}};
    EXPECT_THAT(refusal(plan), HasSubstr("but its toolchain is for " + foreign));

    const TemporaryFolder empty;
    plan = plain_plan();
    plan.flags = {"--sysroot=" + empty.path().string()};
    EXPECT_THAT(refusal(plan, foreign), AllOf(HasSubstr("needs a cross toolchain"), HasSubstr("apt-get install")));
}

}  // namespace
}  // namespace Mln::Test
