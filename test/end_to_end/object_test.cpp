// The promises of NAME.o and NAME.h, on this CPU and others.
#include <mln/c/abi.h>

#include <sstream>

#include "end_to_end/project.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Test {
namespace {

using testing::HasSubstr;

const Path llvm_tools = MLN_LLVM_TOOLS, arm_root = "/usr/aarch64-linux-gnu";
const Path caller_source = MLN_SOURCE_DIR "/test/end_to_end/caller.c";
const Words arm{"--target", "aarch64-linux-gnu"};

Words x86(const std::string& cpu) {
    return {"--target", "x86_64-linux-gnu", "--cpu", cpu};
}

bool is_installed(const std::string& program) {
    try {
        return run_process({program, "--version"}).succeeded();
    } catch (const Error&) {
        return false;
    }
}

Words symbols(const Path& object, const Words& flags) {
    std::istringstream names(output_of(run_process(Words{llvm_tools / "llvm-nm", "-j", object} + flags)));
    return {std::istream_iterator<std::string>(names), {}};
}

class Object : public Project {
protected:
    /// Gives the command that runs caller.c on the package's input.
    Words link(const Path& package, const Path& built, const Words& compiler = {MLN_CC},
               const Path& code = "net.o") const {
        output_of(run_process(compiler + Words{"-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", built,
                                               caller_source, built / code, "-o", built / "caller"}));
        return {built / "caller", std::to_string(batch), write_input(package)};
    }

    void expect_right(const Path& package, const ProcessResult& result) const {
        const std::string expected = run(package, build(package, {"-O0"}, "plain"));
        EXPECT_THAT(floats_of(output_of(result)), testing::Pointwise(testing::FloatNear(1e-4F), floats_of(expected)));
    }
};

TEST_F(Object, CProgramGetsTheBytesOfMlncRun) {
    for (const Path& package : {digits, encoder}) {
        const Path built = build(package, {"--emit", "so"});
        const std::string expected = run(package, built);
        EXPECT_EQ(floats_of(expected).size(), batch * (package == digits ? 10 : 5 * 37));
        for (const char* code : {"net.o", "net.so"})
            EXPECT_TRUE(output_of(run_process(link(package, built, {MLN_CC}, code))) == expected) << package << code;
        expect_right(package, run_process(link(package, built)));
    }
}

TEST_F(Object, NeedsNothingAndKeepsToItsName) {
    for (const Words& target : {x86("x86-64"), x86("x86-64-v3"), x86("x86-64-v4"), arm}) {
        for (const Path& package : {digits, encoder}) {
            SCOPED_TRACE(package.filename().string() + " for " + target.back());
            const Path object = build(package, target) / "net.o";
            EXPECT_THAT(symbols(object, {"--undefined-only"}), testing::IsSubsetOf({"memcpy", "memmove", "memset"}));
            EXPECT_THAT(symbols(object, {"--defined-only", "--extern-only"}),
                        testing::AllOf(testing::Contains("net_forward"), testing::Each(testing::StartsWith("net_"))));
            const std::string sections = output_of(run_process({llvm_tools / "llvm-readobj", "--sections", object}));
            EXPECT_THAT(sections, testing::AllOf(HasSubstr("SHF_EXECINSTR"), testing::Not(HasSubstr("SHF_WRITE"))));
        }
    }
}

TEST_F(Object, RefusesBadCallsWithAStatus) {
    const Words caller = link(encoder, build(encoder));
    const auto status = [](const Words& command) { return run_process(command).status; };
    for (const char* fault : {"small context", "null context", "no init"})
        EXPECT_EQ(status(caller + Words{fault}), MLN_BAD_CONTEXT) << fault;
    for (const char* fault : {"null input", "null output", "misaligned workspace"})
        EXPECT_EQ(status(caller + Words{fault}), MLN_BAD_POINTER) << fault;
    for (const char* size : {"-1", "0", "257"}) EXPECT_EQ(status({caller[0], size, caller[2]}), MLN_BAD_DIMENSION);
    for (const char* size : {"1", "256"}) EXPECT_NE(output_of(run_process({caller[0], size, caller[2]})), "");
    write_file(caller[2], "\7");
    EXPECT_EQ(status(caller), MLN_BAD_INDEX);
}

TEST_F(Object, RunsOnArm) {
    if (!is_installed("qemu-aarch64") || !exists(arm_root) || !is_installed(llvm_tools / "clang"))
        GTEST_SKIP() << "this needs qemu-user, clang-22, libc6-dev-arm64-cross and libgcc-12-dev-arm64-cross";
    const Words compiler{llvm_tools / "clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld"};
    for (const Path& package : {digits, encoder})
        expect_right(package,
                     run_process(Words{"qemu-aarch64", "-L", arm_root} + link(package, build(package, arm), compiler)));
}

#ifdef __x86_64__
TEST_F(Object, RunsOnTheCpuItIsForAndRefusesAnOlder) {
    if (!is_installed("qemu-x86_64")) GTEST_SKIP() << "this needs qemu-user";
    const Words nehalem{"qemu-x86_64", "-cpu", "Nehalem"}, haswell{"qemu-x86_64", "-cpu", "Haswell"};
    const Words caller = link(encoder, build(encoder, x86("x86-64-v3")));
    EXPECT_EQ(run_process(nehalem + caller).status, MLN_UNSUPPORTED_CPU);
    expect_right(encoder, run_process(haswell + caller));
    expect_right(encoder, run_process(nehalem + link(encoder, build(encoder, x86("x86-64")))));
    EXPECT_EQ(run_process(haswell + link(encoder, build(encoder, x86("x86-64-v4")))).status, MLN_UNSUPPORTED_CPU);
}
#endif

TEST_F(Object, UsesTheWidestRegisters) {
    const auto assembly = [&](const Words& target) {
        return read_file(build(digits, target + Words{"--emit", "asm"}) / "net.s");
    };
    EXPECT_NE(assembly(x86("x86-64-v4")).find("zmm"), std::string::npos);
    const std::string narrower = assembly(x86("x86-64-v3"));
    EXPECT_NE(narrower.find("ymm"), std::string::npos);
    EXPECT_EQ(narrower.find("zmm"), std::string::npos);
}

}  // namespace
}  // namespace Mln::Test
