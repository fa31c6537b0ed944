// mlnc: the flags of the commands that need the compiler.
#include <CLI/CLI.hpp>

#include <cmath>

#include "command_line.hpp"
#include "commands.hpp"
#include "driver/build.hpp"
#include "driver/new_package.hpp"
#include "driver/opt.hpp"
#include "support/diagnostic.hpp"
#include "transform/record.hpp"

namespace Mln {
namespace {

constexpr int most_samples = 10'000;

/// From 0. Unlike CLI11's ranges, it refuses NaN.
CLI::Validator number_up_to(double most) {
    const auto check = [most](const std::string& text) {
        const double number = std::strtod(text.c_str(), nullptr);
        return number >= 0 && number <= most ? "" : fmt::format("{} is not a number from 0 to {}", text, most);
    };
    return {check, ""};
}

void add_target_options(CLI::App& command, std::optional<std::string>& triple, std::vector<std::string>& cpus,
                        std::optional<std::string>& cuda) {
    command.add_option("--target", triple, "The machine to compile for; default: this one")->type_name("TRIPLE");
    add_list(command, "--cpu", cpus, "NAME[,NAME]", "The CPUs to compile for; default: this one")->delimiter(',');
    command.add_option("--cuda", cuda, "The oldest GPU architecture to run on; default: sm_80")->type_name("sm_NN");
}

/// The flags that replace parts of the manifest, which `inspect` takes too.
void add_manifest_options(CLI::App& command, BuildOptions& options) {
    options.warn = [](const Diagnostic& warning) { tell(render(warning, "warning")); };
    add_list(command, "--shape", options.shapes, "INPUT=1x3xHxW", "The shape of a model file's input");
    add_list(command, "--dim", options.dimensions, "NAME=N|NAME=MIN..MAX", "Fix or bound a dimension");
    add_list(command, "--value", options.values, "INPUT=VALUE", "Freeze a model file's input");
    command.add_option("--device", options.device, "Where the whole model runs: local, cuda or cuda-sim")
        ->type_name("DEVICE");
    command.add_option("--dtype", options.dtype, "The dtype of every path, such as f16, bf16, i8 or i4")
        ->type_name("TYPE");
    command
        .add_option("--format", options.format,
                    "The codec of weight matrices, such as q8; of a list, as in q4,int8, the first that fits")
        ->type_name("CODEC");
}

/// The flags that `build` and `verify` share.
void add_build_options(CLI::App& command, BuildOptions& options) {
    command
        .add_option("input", options.input,
                    "An ONNX, TFLite or Circle model, or a synps.toml or its folder; default: this folder")
        ->type_name("PATH");
    add_manifest_options(command, options);
    add_list(command, "--hot", options.hot_sizes, "NAME=N[,N]",
             "Sizes of a bounded dimension that get code of their own");
    command.add_option("--name", options.name, "The name of the files and symbols")->type_name("NAME");
    command.add_flag("--simulate", options.simulate, "Build for cuda-sim whatever the manifest puts on cuda");
    add_target_options(command, options.triple, options.cpus, options.cuda);
    add_list(command, "--calibration", options.calibration, "[INPUT=]PATH",
             "Samples for i8, u8 and i16: a .npy file or a folder");
    add_list(command, "--emit", options.emit, "KIND[,KIND]", "Also write LLVM IR, assembly or a shared object")
        ->delimiter(',')
        ->check(CLI::IsMember({"ll", "asm", "so"}));
    command.add_option("--dump-passes", options.dump_passes, "Write the IR after each pass")->type_name("DIR");
    command.add_option("--replay", options.replay, "Take exactly the steps of a record")->type_name("FILE");
    command.add_option("-j,--jobs", options.jobs, "Threads to compile on; default: one for each CPU")
        ->check(thread_counts());
    command.add_option("-O")
        ->description("-O0 takes only the steps that policy and target require")
        ->type_name("LEVEL")
        ->check([](const std::string& level) {
            return level == "0" ? "" : "the only level is 0; without -O, mlnc optimises";
        })
        ->each([&options](const std::string&) { options.optimize = false; });
}

void add_build(CLI::App& program) {
    const auto options = std::make_shared<BuildOptions>();
    CLI::App& command = *program.add_subcommand("build", "Compile a model to NAME.o, NAME.h and NAME.mln");
    command.add_option("-o,--output", options->output, "Default: build/ beside the manifest, or ./build")
        ->type_name("DIR");
    add_build_options(command, *options);
    const CLI::Option* json = command.add_flag("--json")->description("Print the report instead of the files' names");
    command.callback([=] {
        const BuildResult result = build(*options);
        if (!result.placement.empty() && !*json) tell(result.placement.substr(0, result.placement.size() - 1));
        print(*json ? result.report : join_as(result.files, [](const Path& file) { return file.string(); }, "\n"));
    });
}

void add_inspect(CLI::App& program) {
    const auto options = std::make_shared<BuildOptions>();
    CLI::App& command =
        *program.add_subcommand("inspect", "Show inputs, outputs, operators, weights and what the policies give them");
    command
        .add_option("input", options->input,
                    "A model, an artifact, or a synps.toml or its folder; default: this folder")
        ->type_name("PATH");
    add_manifest_options(command, *options);
    const CLI::Option* all = command.add_flag("--all")->description("List every module path and weight");
    const CLI::Option* json = command.add_flag("--json")->description("Print all of it as JSON");
    command.callback([=] {
        const Inspection inspection = inspect(*options);
        print(*json ? as_json(inspection) : as_text(inspection, !all->empty()));
    });
}

void add_sample_options(CLI::App& command, VerifyOptions& options) {
    CLI::Option* input =
        add_list(command, "-i,--input", options.inputs, "[NAME=]FILE", "A .npy file, by name or in the model's order");
    CLI::Option* expected =
        add_list(command, "-e,--expected", options.expected, "[NAME=]FILE", "An output to expect for those inputs");
    CLI::Option* folder = command
                              .add_option("--samples", options.samples,
                                          "A folder with input_N.npy and perhaps output_N.npy, or with such folders")
                              ->type_name("DIR")
                              ->excludes(input)
                              ->excludes(expected);
    command.add_option("--count", options.count, "Seeded samples for each entrypoint")
        ->capture_default_str()
        ->check(CLI::Range(1, most_samples))
        ->excludes(input)
        ->excludes(folder);
    command.add_option("--seed", options.seed, "Of those samples")->capture_default_str();
    command.add_option("--entrypoint", options.entrypoint, "Default: the first, or all for seeded samples")
        ->type_name("NAME");
}

void add_verify(CLI::App& program) {
    const auto build = std::make_shared<BuildOptions>();
    const auto options = std::make_shared<VerifyOptions>();
    CLI::App& command =
        *program.add_subcommand("verify", "Compare the optimised build with the -O0 build, or with given outputs");
    add_sample_options(command, *options);
    Criteria& criteria = options->criteria;
    command.add_option("--rtol", criteria.tolerance.relative, "Relative tolerance; default: by the output's type")
        ->check(number_up_to(INFINITY));
    command
        .add_option("--atol", criteria.tolerance.absolute, "Absolute tolerance; default: by the output's type and size")
        ->check(number_up_to(INFINITY));
    command
        .add_option("--top1", criteria.least_top1,
                    "The least share of the first output's rows with the same best class")
        ->check(number_up_to(1));
    command.add_flag("--no-bisect", options->skip_diagnosis, "Do not look for the cause of a mismatch");
    command.add_flag("--no-modules", options->skip_modules, "Do not measure each module's error against f32");
    command.add_option("--threads", options->threads, "Threads to run on; default: one for each CPU")
        ->check(thread_counts());
    command.add_option("-o,--output", build->output, "Write the build's files here if it passes")->type_name("DIR");
    add_build_options(command, *build);
    command.get_option("--emit")->needs("--output");
    const CLI::Option* json = command.add_flag("--json")->description("Print the result as JSON");
    command.callback([=] {
        const Verdict verdict = verify_build(*build, *options);
        print(*json ? as_json(verdict) : as_text(verdict));
        if (!verdict.agreement.passed) fail("the build does not match {}", verdict.reference);
    });
}

void add_opt(CLI::App& program) {
    const auto options = std::make_shared<OptOptions>();
    CLI::App& command = *program.add_subcommand("opt", "Transform text IR and print it");
    CLI::Option* input = command.add_option("input", options->input, "A file of text IR")->type_name("FILE");
    command.add_option("--steps", options->steps, "Take the steps in a JSON array")->type_name("FILE");
    add_list(command, "--passes", options->passes, "NAME[,NAME]", "Run these passes")->delimiter(',');
    command.add_flag("--schedule", options->schedule, "Apply the strategy for each kernel's device");
    add_target_options(command, options->triple, options->cpus, options->cuda);
    CLI::Option* list =
        command.add_flag("--list")->description("Print the names of the transformations")->excludes(input);
    const CLI::Option* schema =
        command.add_flag("--schema")->description("Print the JSON Schema of a record")->excludes(input)->excludes(list);
    command.callback([=] {
        if (*list) return print(join(transformation_names(), "\n"));
        if (*schema) return print(record_schema());
        if (input->empty()) throw CLI::RequiredError("input");
        print(opt(*options));
    });
}

void add_new(CLI::App& program) {
    const auto folder = std::make_shared<Path>();
    CLI::App& command = *program.add_subcommand("new", "Make a package that builds and runs as it stands");
    command.add_option("name", *folder, "A new or empty folder, which names the package")
        ->type_name("NAME")
        ->required();
    const CLI::Option* application =
        command.add_flag("--application")->description("With an orchestration, a provider and an asset");
    command.callback([=] {
        const std::vector<Path> files = new_package(*folder, *application ? Template::Application : Template::Graph);
        print(join_as(files, [](const Path& file) { return file.string(); }, "\n"));
    });
}

}  // namespace
}  // namespace Mln

int main(int count, char** words) {
    using namespace Mln;
    return run_tool({"mlnc",
                     "An ahead-of-time compiler from models to machine code.",
                     {add_build, add_inspect, add_verify, add_run, add_bench, add_opt, add_new}},
                    count, words);
}
