#include "support/fork.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

[[noreturn]] void be_child(const std::function<void()>& work) noexcept {
    work();
    std::fflush(nullptr);
    _exit(0);
}

}  // namespace

int run_forked(std::string_view purpose, const std::function<void()>& work) {
    std::fflush(nullptr);  // Or both processes would write what is buffered.
    const pid_t child = fork();
    if (child < 0) fail("cannot start a process {}: {}", purpose, std::strerror(errno));
    if (child == 0) be_child(work);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return status;
}

}  // namespace Mln
