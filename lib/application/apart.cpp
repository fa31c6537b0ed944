#include "application/apart.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "sdk/protocol.hpp"
#include "support/diagnostic.hpp"
#include "support/files.hpp"
#include "support/fork.hpp"
#include "support/messages.hpp"

namespace Mln {
namespace {

using Lines = std::vector<std::string>;

constexpr const char* printed = "printed";

void write_outcome(const std::function<Lines()>& work, const Path& folder) {
    try {
        Protocol::write_list(folder / Protocol::done, work());
    } catch (const Error& error) {
        const Diagnostic& fault = error.diagnostics().front();
        Lines lines = fault.notes;
        lines.insert(lines.begin(), fault.message);
        Protocol::write_list(folder / Protocol::fault, lines);
        if (fault.location) Protocol::write_location(folder / Protocol::location, *fault.location);
    }
}

void send_output_to(const Path& path) {
    const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (file < 0) _exit(1);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(file, stream);
}

}  // namespace

Lines run_apart(const std::string& culprit, const std::function<Lines()>& work) {
    const TemporaryFolder exchange;
    const Path& folder = exchange.path();
    write_file(folder / printed, "");
    const int status = run_forked("for " + culprit, [&] {
        send_output_to(folder / printed);
        write_outcome(work, folder);
    });
    pass_on(read_file(folder / printed));

    if (WIFSIGNALED(status))
        fail("{} crashed with signal {} ({})", culprit, WTERMSIG(status), strsignal(WTERMSIG(status)));
    if (const auto fault = Protocol::read_list(folder / Protocol::fault); fault && !fault->empty())
        throw Error(Diagnostic{
            fault->front(), Protocol::read_location(folder / Protocol::location), {fault->begin() + 1, fault->end()}});
    const auto answer = Protocol::read_list(folder / Protocol::done);
    if (!answer) fail("{} exited with status {}", culprit, WEXITSTATUS(status));
    return *answer;
}

}  // namespace Mln
