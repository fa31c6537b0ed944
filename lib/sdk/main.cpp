// The main function of every graph package. See protocol.hpp.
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

int run(const std::string& wanted, const Request& request) {
    std::vector<std::string> fault;
    try {
        answer(wanted, request);
        return 0;
    } catch (const Error& error) {
        if (const auto& location = error.diagnostics().front().location)
            Protocol::write_location(request.folder / Protocol::location, *location);
        fault = error.diagnostics().front().notes;
        fault.insert(fault.begin(), error.diagnostics().front().message);
    } catch (const std::exception& error) {
        fault = {fmt::format("it threw an exception: {}", error.what())};
    } catch (...) {
        fault = {"it threw something that is not a std::exception"};
    }
    Protocol::write_list(request.folder / Protocol::fault, fault);
    return 1;
}

}  // namespace
}  // namespace Mln::Sdk

int main(int count, char** arguments) {
    if (count < 3) {
        std::fputs("This is a graph package, which only mlnc runs.\n", stderr);
        return 2;
    }
    // What a package printed must not be lost in a buffer when it crashes.
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    Mln::Protocol::ask_about_checkpoint_in(arguments[1]);
    return Mln::Sdk::run(arguments[2], {arguments[1], {arguments + 3, arguments + count}});
}
