// The main function of every graph package. See protocol.hpp.
#include <cstdlib>
#include <exception>
#include <fstream>

#include "sdk/checkpoint_protocol.hpp"
#include "sdk/codec_protocol.hpp"
#include "sdk/exports.hpp"
#include "sdk/protocol.hpp"
#include "sdk/requests.hpp"

namespace Mln::Sdk {
namespace {

void answer(const std::string& wanted, const Request& request) {
    const std::map<std::string, void (*)(const Request&)> answers{
        {Protocol::graph, answer_graph},
        {Protocol::layout, answer_layout},
        {Protocol::encoding, answer_encoding},
    };
    Protocol::write_list(request.folder / Protocol::exports, Exports::own().names());
    if (!answers.contains(wanted)) fail("its SDK does not know the request {}", quote(wanted));
    answers.at(wanted)(request);
    write_file(request.folder / Protocol::done, "");
}

/// Tells mlnc of the exception that is being handled.
void write_fault(const Path& folder) {
    std::vector<std::string> fault;
    try {
        throw;
    } catch (const Error& error) {
        if (const auto& location = error.diagnostics().front().location)
            Protocol::write_location(folder / Protocol::location, *location);
        fault = error.diagnostics().front().notes;
        fault.insert(fault.begin(), error.diagnostics().front().message);
    } catch (const std::exception& error) {
        fault = {fmt::format("it threw an exception: {}", error.what())};
    } catch (...) {
        fault = {"it threw something that is not a std::exception"};
    }
    Protocol::write_list(folder / Protocol::fault, fault);
}

/// The program's first argument, for code that runs before main.
Path exchange_folder() {
    std::ifstream command_line("/proc/self/cmdline");
    std::string program, folder;
    std::getline(std::getline(command_line, program, '\0'), folder, '\0');
    return folder;
}

/// Runs before the package's globals are made, as those may print, read the checkpoint, and throw like any other code.
[[gnu::constructor]] void prepare() {
    // What a package printed must not be lost in a buffer when it crashes.
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    if (exchange_folder().empty()) return;
    Protocol::ask_about_checkpoint_in(exchange_folder());
    std::set_terminate([] {
        if (!std::current_exception()) std::abort();
        write_fault(exchange_folder());
        std::_Exit(1);
    });
}

}  // namespace
}  // namespace Mln::Sdk

int main(int count, char** arguments) {
    if (count < 3) {
        std::fputs("This is a graph package, which only mlnc runs.\n", stderr);
        return 2;
    }
    try {
        Mln::Sdk::answer(arguments[2], {arguments[1], {arguments + 3, arguments + count}});
        return 0;
    } catch (...) {
        Mln::Sdk::write_fault(arguments[1]);
        return 1;
    }
}
