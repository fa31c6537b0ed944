#include "driver/overwriting.hpp"

#include "support/diagnostic.hpp"

namespace Mln {

void refuse_if_input(const Path& output, const BuildInputs& inputs) {
    const Path name = output.filename();
    if (name.native().ends_with(".record.json")) return;
    for (const InputFile& input : inputs.files)
        if (std::error_code missing; input.path.filename() == name && equivalent(input.path, output, missing))
            throw Error(Diagnostic{fmt::format("the build would overwrite {}, which it reads", output.string()),
                                   {},
                                   {"give -o another folder, or --name another name"}});
}

}  // namespace Mln
