#include <nlohmann/json.hpp>

#include "calls.hpp"
#include "driver/inputs.hpp"
#include "runtime/executor.hpp"
#include "runtime/npy.hpp"
#include "state_files.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"

namespace Mln {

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
    using Json = nlohmann::ordered_json;

    const auto model = std::make_shared<const LoadedModel>(options.call.artifact, options.call.cpu);
    if (options.check_weights) model->artifact().check_weights();
    const Metadata::Entrypoint& entry = find_entrypoint(*model, options.call.entrypoint);
    const std::vector<Runtime::Tensor> inputs = read_inputs(entry, options.call.inputs);
    Executor executor(model, options.call.threads);
    StartingState(options.call.load_state).put_into(executor);
    const std::vector<Runtime::Tensor> outputs = executor.run(views_of(inputs), entry.name);

    const std::vector<Path> paths = write_outputs(options.output, outputs);
    // Last, so that a command that fails can be given again.
    if (!options.save_state.empty()) save_state(executor, options.save_state);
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
    return options.call.json
               ? Json{{"outputs", listed}, {"cpu", model->cpu()}}.dump(2, ' ', true, Json::error_handler_t::replace)
               : text;
}

}  // namespace Mln
