#include <nlohmann/json.hpp>

#include "calls.hpp"
#include "driver/inputs.hpp"
#include "runtime/executor.hpp"
#include "runtime/npy.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"

namespace Mln {

std::string run(const RunOptions& options) {
    using Json = nlohmann::ordered_json;

    const auto model = std::make_shared<const LoadedModel>(options.call.artifact);
    if (options.check_weights) model->artifact().check_weights();
    const Metadata::Entrypoint& entry = find_entrypoint(*model, options.call.entrypoint);
    const std::vector<Runtime::Tensor> inputs = read_inputs(entry, options.call.inputs);
    const std::vector<Runtime::Tensor> outputs =
        Executor(model, options.call.threads).run(views_of(inputs), entry.name);

    const TemporaryFolder staging(options.output);
    std::string text;
    Json listed = Json::array();
    for (size_t position = 0; position < outputs.size(); ++position) {
        const Runtime::Tensor& output = outputs[position];
        const std::string& name = entry.outputs[position].name;
        const std::string file = fmt::format("output_{}.npy", position);
        write_npy(staging.path() / file, output.view());

        const std::string path = (options.output / file).string();
        text +=
            fmt::format("{}: {}, {}\n", path, printable_line(quote(name)), type_text(output.dtype(), output.shape()));
        listed.push_back(
            {{"name", name}, {"file", path}, {"dtype", name_of(output.dtype())}, {"shape", output.shape()}});
    }
    staging.publish();
    return options.call.json ? Json{{"outputs", listed}}.dump(2, ' ', true, Json::error_handler_t::replace) : text;
}

}  // namespace Mln
