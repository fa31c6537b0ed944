#include "calls.hpp"
#include "driver/inputs.hpp"
#include "invocation.hpp"
#include "json.hpp"
#include "runtime/c/model.hpp"
#include "runtime/npy.hpp"
#include "state_files.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"
#include "whole_file.hpp"

namespace Mln {
namespace {

void set_values(Runtime::Session& session, std::span<const std::string> assignments) {
    for (const std::string& assignment : assignments) {
        const size_t equals = assignment.find('=');
        if (equals == 0 || equals == std::string::npos)
            throw Error(Diagnostic{fmt::format("--set {} names no value", quote(assignment)),
                                   {},
                                   {"write NAME=VALUE, as in temperature=0.7"}});
        session.set_value(assignment.substr(0, equals), assignment.substr(equals + 1));
    }
}

/// A flag that would do nothing is a mistake.
void check_suits_graph(const RunOptions& options) {
    const char* flag = options.deadline_seconds > 0                            ? "--deadline"
                       : options.memory_limit > 0                              ? "--memory-limit"
                       : !options.values.empty() && options.save_state.empty() ? "--set"
                                                                               : nullptr;
    if (flag) fail("{} is for the call of an application, but this command gives arrays to a graph", flag);
}

std::string run_graph(Runtime::Session& session, const RunOptions& options) {
    check_suits_graph(options);
    const Runtime::Model& model = session.model();
    const Metadata::Entrypoint& entry = find_entrypoint(*model.handle()->loaded, options.call.entrypoint);
    const std::vector<Runtime::Tensor> inputs = read_inputs(entry, options.call.inputs);
    const std::vector<Runtime::Tensor> outputs = session.run(views_of(inputs), entry.name);

    const std::vector<Path> paths = write_outputs(options.output.empty() ? "." : options.output, outputs);
    // Last, so that a command that fails can be given again.
    if (!options.save_state.empty()) save_state(session, options.save_state);
    std::string text;
    Json listed = Json::array();
    for (size_t position = 0; position < outputs.size(); ++position) {
        const Runtime::Tensor& output = outputs[position];
        const std::string& name = entry.outputs[position].name;
        const std::string path = paths[position].string();
        text +=
            fmt::format("{}: {}, {}\n", path, printable_line(quote(name)), type_text(output.dtype(), output.shape()));
        listed.push_back(
            {{"name", name}, {"file", path}, {"dtype", name_of(output.dtype())}, {"shape", output.shape()}});
    }
    return options.call.json ? indented_text({{"outputs", listed}, {"cpu", model.cpu()}}) : text;
}

}  // namespace

std::vector<Path> write_outputs(const Path& folder, std::span<const Runtime::Tensor> outputs) {
    const TemporaryFolder staging(folder);
    std::vector<Path> paths;
    paths.reserve(outputs.size());
    for (const Runtime::Tensor& output : outputs) {
        const std::string file = fmt::format("output_{}.npy", paths.size());
        write_npy(staging.path() / file, output.view());
        paths.push_back(folder / file);
    }
    staging.publish();
    return paths;
}

std::string run(const RunOptions& options) {
    const Runtime::Model model(options.call.artifact, options.call.cpu);
    if (options.check_weights) model.check_weights();
    if (!options.save_state.empty()) check_destination("--save-state", options.save_state, options.call.artifact);
    const bool is_invoked = takes_bytes(model, options);
    Runtime::Session session(model, {.threads = options.call.threads,
                                     .memory_limit = options.memory_limit,
                                     .deadline = Runtime::Seconds(options.deadline_seconds)});
    StartingState(options.call.load_state).put_into(session);
    set_values(session, options.values);
    return is_invoked ? invoke(session, options) : run_graph(session, options);
}

}  // namespace Mln
