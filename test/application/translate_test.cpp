// What translation refuses, and that it gives the same bytes each time.
#include "application/wat.hpp"
#include "support/cache/cache.hpp"
#include "support/error_of.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string memory = R"((memory (export "memory") 1))";
const std::string initialize = R"((func (export "_initialize")))";
const std::string enter = R"((func (export "mln_enter") (param i32)))";
const std::string required = memory + initialize + enter;

std::string module_of(const std::string& fields) {
    return "(module " + fields + ")";
}

std::string refusal_of(const std::string& fields) {
    return message_of([&] { translation_of(module_of(fields)); });
}

TEST(Translate, RefusesImportsByName) {
    EXPECT_THAT(refusal_of(R"((import "wasi_snapshot_preview1" "fd_write" (func))
                              (import "wasi_snapshot_preview1" "fd_seek" (func))
                              (import "wasi_snapshot_preview1" "random_get" (func))
                              (import "mln" "request" (func (param i32 i32) (result i32)))
                              (import "mln" "other" (table 1 2 funcref))
                              (import "env" "counter" (global i32)))" +
                           required),
                AllOf(HasSubstr(R"(imports "wasi_snapshot_preview1.fd_write", )"),
                      HasSubstr(R"(random_get", "mln.other", "env.counter", which)"),
                      HasSubstr(R"(of "fd_write", "fd_seek" is printf, <iostream>)"),
                      HasSubstr(R"(of "random_get" is std::random_device)"),
                      HasSubstr(R"(of "counter" is something that is declared but never defined)"),
                      HasSubstr("no files, clock or network; a native provider")));
    EXPECT_THAT(refusal_of(R"((import "mln" "request" (func (param i64))))" + required),
                HasSubstr("as (i64) -> (), but it is (i32, i32) -> (i32)"));
}

TEST(Translate, RefusesMissingAndWrongExports) {
    EXPECT_THAT(refusal_of(initialize + enter), HasSubstr(R"(does not export "memory")"));
    EXPECT_THAT(refusal_of(memory + enter), HasSubstr(R"(does not export "_initialize")"));
    EXPECT_THAT(refusal_of(memory + initialize), HasSubstr(R"(does not export "mln_enter")"));
    EXPECT_THAT(refusal_of(memory + initialize + R"((func (export "mln_enter") (param f32)))"),
                HasSubstr("as (f32) -> (), but it must be (i32) -> ()"));
    EXPECT_THAT(refusal_of(R"((func (export "memory")))" + initialize + enter), HasSubstr("but it must be memory"));
}

TEST(Translate, RefusesWhatTheSandboxLacks) {
    EXPECT_THAT(refusal_of(R"((memory (export "memory") 1 1 shared))" + initialize + enter),
                HasSubstr("shared memory"));
    EXPECT_THAT(refusal_of(required + "(table 60000 funcref) (table 60000 externref)"), HasSubstr("120000 elements"));
    const auto untranslatable = [](const char* feature, const char* detail) {
        return AllOf(HasSubstr("wasm2c cannot translate"), HasSubstr(feature), HasSubstr(detail));
    };
    EXPECT_THAT(refusal_of(required + "(func (drop (i32x4.splat (i32.const 0))))"),
                untranslatable("-msimd128", "unexpected opcode: 0xfd"));
    EXPECT_THAT(refusal_of(required + "(func $f (return_call $f))"),
                untranslatable("-mtail-call", "unexpected opcode: 0x12"));
}

TEST(Translate, RefusesWhatIsNoModule) {
    const std::string wasm = wasm_of(module_of(required));
    EXPECT_THAT(message_of([] { translate_wasm("(module)", host_triple()); }), HasSubstr("not a valid WebAssembly"));
    for (size_t size = 0; size < wasm.size(); ++size)
        EXPECT_THROW(translate_wasm(wasm.substr(0, size), host_triple()), Error) << size;
}

TEST(Translate, RefusesOtherTargets) {
    for (const char* triple : {"thumbv7em-none-eabihf", "riscv64-linux-gnu", "aarch64-none-elf"})
        EXPECT_THAT(message_of([&] { translation_of(module_of(required), triple); }),
                    HasSubstr(fmt::format("cannot be built for \"{}\"", triple)));
}

TEST(Translate, SaysWhichToolIsMissingOrWrong) {
    const std::string wasm = wasm_of(module_of(required));
    const Path wasm2c = find_tool("wasm2c", "this test", "wabt").program;
    const TemporaryFolder folder;
    const Path stand_in = folder.path() / "wasm2c";
    const ScopedVariable path("PATH", folder.path());
    const auto refusal = [&] { return message_of([&] { translate_wasm(wasm, host_triple()); }); };
    EXPECT_THAT(refusal(), AllOf(HasSubstr("needs wasm2c, which is not on PATH"), HasSubstr("apt-get install wabt")));

    write_file(stand_in, "#!/bin/sh\necho 1.0.40\n");
    permissions(stand_in, std::filesystem::perms::owner_all);
    EXPECT_THAT(refusal(), AllOf(HasSubstr("needs wasm2c 1.0.32"), HasSubstr("is version \"1.0.40\"")));

    remove(stand_in);
    create_symlink(wasm2c, stand_in);
    EXPECT_THAT(refusal(), HasSubstr("needs clang++-22, which is not on PATH"));
}

TEST(Translate, GivesTheSameBytesInAnyFolderAndKeepsThem) {
    const TemporaryFolder folder;
    const auto translate_in = [&](const std::string& cache, const std::string& fields) {
        const ScopedVariable variable("MLN_CACHE_DIR", folder.path() / cache);
        return translate_wasm(wasm_of(module_of(fields)), host_triple());
    };
    const std::string first = translate_in("one", required);
    // Other exports are dropped, so no name reaches the C.
    EXPECT_TRUE(translate_in("another, longer", required + R"((export "*/ not C /*" (func 0)))") == first);

    take_cache_summary();
    EXPECT_TRUE(translate_in("one", required) == first);
    EXPECT_EQ(take_cache_summary(), "1 of 1 packages");
    EXPECT_TRUE(translate_in("one", required + R"((data (i32.const 0) "x"))") != first);
    EXPECT_EQ(take_cache_summary(), "0 of 1 packages");
}

}  // namespace
}  // namespace Mln
