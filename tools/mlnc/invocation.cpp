#include "invocation.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "json.hpp"
#include "live_output.hpp"
#include "state_files.hpp"
#include "support/diagnostic.hpp"
#include "support/extension.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"

namespace Mln {
namespace {

Runtime::CancelFlag interrupted;

/// While it lives, Ctrl-C cancels the call. A second one ends the process, in case a graph or provider takes long.
class CancelOnInterrupt {
public:
    CancelOnInterrupt() {
        sigaction(SIGINT, nullptr, &earlier_);
        if (earlier_.sa_handler == SIG_IGN) return;  // A shell's background job is not meant.
        struct sigaction action{};
        action.sa_handler = [](int) { interrupted.raise(); };
        action.sa_flags = static_cast<int>(SA_RESETHAND);
        sigaction(SIGINT, &action, nullptr);
    }
    CancelOnInterrupt(const CancelOnInterrupt&) = delete;
    CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
    ~CancelOnInterrupt() { sigaction(SIGINT, &earlier_, nullptr); }

private:
    struct sigaction earlier_{};
};

std::string read_standard_input() {
    std::string bytes;
    std::array<char, 65536> block{};
    while (!std::feof(stdin)) {
        bytes.append(block.data(), std::fread(block.data(), 1, block.size(), stdin));
        if (std::ferror(stdin)) fail("cannot read standard input: {}", std::strerror(errno));
    }
    return bytes;
}

std::string read_input(const RunOptions& options) {
    const std::vector<std::string>& files = options.call.inputs;
    if (options.text) return *options.text == "-" ? read_standard_input() : *options.text;
    if (files.size() > 1)
        throw Error(Diagnostic{fmt::format("the application takes one input, but -i gives {}", files.size()),
                               {},
                               {"give each file in a command of its own"}});
    if (files.empty()) return {};
    return files.front() == "-" ? read_standard_input() : read_file(files.front());
}

/// Text means something to a graph only if that takes bytes. Any other would read it as numbers.
void check_takes_text(const mln_graph_info& graph, bool is_application) {
    if (graph.input_count == 1 && graph.inputs[0]->dtype == MLN_U8) return;
    Diagnostic fault{is_application
                         ? fmt::format("the graph {} takes arrays, and not --text", quote(graph.logical_name))
                         : "the artifact has no application that takes --text, only a graph that takes arrays"};
    for (size_t position = 0; const mln_port_info* port : std::span(graph.inputs, graph.input_count))
        fault.notes.push_back(fmt::format("input {} is {}, {} [{}]", position++, quote(port->name),
                                          mln_dtype_name(port->dtype),
                                          join(std::vector<std::string>(port->extents, port->extents + port->rank))));
    fault.notes.emplace_back("give each input as -i FILE.npy");
    throw Error(std::move(fault));
}

bool names_function(const mln_model_info& model, const std::string& name) {
    return std::ranges::any_of(std::span(model.functions, model.function_count),
                               [&](const char* function) { return name == function; });
}

struct Answer {
    Buffer output;
    size_t pieces = 0;
    std::string emitted;  ///< Kept only for JSON.
};

Answer call(Runtime::Session& session, const RunOptions& options, LiveOutput& live) {
    const std::string input = read_input(options);
    Answer answer;
    const auto take = [&](const Buffer& piece) {
        ++answer.pieces;
        if (options.call.json)
            answer.emitted += piece.text();
        else
            live.write(piece.text());
    };
    const CancelOnInterrupt cancelling;
    answer.output = session.invoke(std::as_bytes(std::span(input)),
                                   {.name = options.call.entrypoint, .stream = take, .cancel = &interrupted});
    return answer;
}

Path write_output(const Path& folder, const Buffer& output) {
    constexpr std::string_view file = "output_0.bin";
    const TemporaryFolder staging(folder);
    write_file(staging.path() / file, output.text());
    staging.publish();
    return folder / file;
}

std::string as_json(const Answer& answer, const Path& file, std::string_view cpu) {
    Json json{{"text", answer.pieces > 0 ? answer.emitted : answer.output.text()},
              {"pieces", answer.pieces},
              {"output", answer.output.text()},
              {"output_bytes", answer.output.size()},
              {"cpu", cpu}};
    if (!file.empty()) json["file"] = file.string();
    return indented_text(json);
}

std::string call_and_keep(Runtime::Session& session, const RunOptions& options) {
    LiveOutput live;
    const Answer answer = call(session, options, live);
    const Path file = options.output.empty() ? Path() : write_output(options.output, answer.output);
    // An application often returns what it has emitted, which must not appear twice.
    const bool is_shown = options.call.json || answer.pieces > 0;
    if (!is_shown && file.empty()) live.write(answer.output.text());
    // Last, so that a command that fails can be given again.
    if (!options.save_state.empty()) save_state(session, options.save_state);
    if (options.call.json) return as_json(answer, file, session.model().cpu());
    if (is_shown || file.empty()) return {};
    return fmt::format("{}: {}", file.string(), count_of(answer.output.size(), "byte"));
}

}  // namespace

bool takes_bytes(const Runtime::Model& model, const RunOptions& options) {
    const mln_model_info& info = model.info();
    const std::string& name = options.call.entrypoint;
    if (info.graph_count == 0 || names_function(info, name)) return true;
    const bool is_application = info.entry != MLN_ENTRY_GRAPH;
    // A misspelt name that comes with bytes may be a function's, which `invoke` can suggest.
    const mln_graph_info* graph = nullptr;
    const bool names_graph = mln_model_find_graph(model.handle(), name.c_str(), &graph) == MLN_OK;
    if (name.empty() ? !is_application : names_graph) {
        if (options.text) check_takes_text(*graph, is_application);
        return options.text.has_value();
    }
    const auto is_array = [](const Path& file) { return extension_of(file) == ".npy" || extension_of(file) == ".npz"; };
    return options.text || (is_application && std::ranges::none_of(options.call.inputs, is_array));
}

std::string invoke(Runtime::Session& session, const RunOptions& options) {
    try {
        return call_and_keep(session, options);
    } catch (const OutputClosed&) {
        if (!options.save_state.empty()) fail("standard output was closed early, so the state is not saved");
        if (!options.output.empty()) fail("standard output was closed early, so the output is not written");
        return {};
    }
}

}  // namespace Mln
