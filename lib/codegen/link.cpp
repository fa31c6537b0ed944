#include "codegen/link.hpp"

#include <lld/Common/Driver.h>
#include <llvm/Support/raw_ostream.h>

#include <cerrno>
#include <mutex>

#include "support/descriptor.hpp"
#include "support/diagnostic.hpp"
#include "support/linker_output.hpp"

LLD_HAS_DRIVER(elf)

namespace Mln {
namespace {

/// lld writes to a mapped file, where a full disk ends the process with a signal. So the room is tried first.
void require_room(std::span<const Path> objects, const Path& output) {
    constexpr uintmax_t most_added_bytes = 32 << 10;
    uintmax_t bytes = most_added_bytes;
    for (const Path& object : objects) bytes += file_size(object);
    const Descriptor trial(output, O_WRONLY | O_CREAT);
    const int cause = !trial || fallocate(trial.number(), 0, 0, static_cast<off_t>(bytes)) != 0 ? errno : 0;
    unlink(output.c_str());
    if (cause == ENOSPC || cause == EDQUOT) fail_to("write", output, cause);
}

void run_linker(std::vector<std::string> words, std::span<const Path> objects, const Path& output) {
    require_room(objects, output);
    const LinkerOutput name(output);
    words.insert(words.end(), {"--threads=1", "-o", name.argument()});
    for (const Path& object : objects) words.push_back(absolute(object));
    std::vector<const char*> arguments{"ld.lld"};
    for (const std::string& word : words) arguments.push_back(word.c_str());

    static std::mutex one_at_a_time;  // lld keeps its state in globals.
    const std::scoped_lock lock(one_at_a_time);
    std::string messages;
    llvm::raw_string_ostream stream(messages);
    if (lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
        fail("cannot link {}: {}", output.string(), messages);
}

}  // namespace

void link_shared(const Path& object, const Path& library) {
    run_linker({"-shared", "-z", "noexecstack"}, {&object, 1}, library);
}

std::string link_shared(std::string_view object) {
    const TemporaryFolder folder;
    write_file(folder.path() / "code.o", object);
    link_shared(folder.path() / "code.o", folder.path() / "code.so");
    return read_file(folder.path() / "code.so");
}

std::string link_relocatable(std::span<const std::string> objects) {
    const TemporaryFolder folder;
    std::vector<Path> files;
    for (const std::string& object : objects)
        write_file(files.emplace_back(folder.path() / fmt::format("{}.o", files.size())), object);
    run_linker({"-r"}, files, folder.path() / "all.o");
    return read_file(folder.path() / "all.o");
}

}  // namespace Mln
