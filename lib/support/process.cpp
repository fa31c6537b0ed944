#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "support/diagnostic.hpp"
#include "support/files.hpp"

namespace Mln {

ProcessResult run_process(const std::vector<std::string>& command) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    const TemporaryFolder folder;
    const Path output = folder.path() / "output", errors = folder.path() / "errors";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    const auto spawn = [&] {
        return posix_spawnp(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
    };
    int error = spawn();
    // A program that was just written is busy while a child of another thread has not yet closed its copy of the file.
    for (int tries = 0; error == ETXTBSY && tries < 100; ++tries) {
        usleep(10'000);
        error = spawn();
    }
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail("cannot run {}: {}", command.front(), std::strerror(error));

    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) fail("cannot learn how {} ended: {}", command.front(), std::strerror(errno));
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0, read_file(output),
            read_file(errors)};
}

}  // namespace Mln
