#include "build_flags.hpp"

#include <CLI/CLI.hpp>

#include "command_line.hpp"
#include "support/cache/settings.hpp"
#include "support/diagnostic.hpp"

namespace Mln {

void add_target_options(CLI::App& command, std::optional<std::string>& triple, std::vector<std::string>& cpus,
                        std::optional<std::string>& cuda) {
    command.add_option("--target", triple, "The machine to compile for; default: this one")->type_name("TRIPLE");
    add_list(command, "--cpu", cpus, "NAME[,NAME]", "The CPUs to compile for; default: this one")->delimiter(',');
    command.add_option("--cuda", cuda, "The oldest GPU architecture to run on; default: sm_80")->type_name("sm_NN");
}

void add_manifest_options(CLI::App& command, BuildOptions& options) {
    options.warn = tell_warning;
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
             "Samples for i8, u8 and i16: a .npy or .npz file, or a folder");
    add_list(command, "--emit", options.emit, "KIND[,KIND]", "Also write LLVM IR, assembly or a shared object")
        ->delimiter(',')
        ->check(CLI::IsMember({"ll", "asm", "so"}));
    command.add_option("--dump-passes", options.dump_passes, "Write the IR after each pass, and a page that shows it")
        ->type_name("DIR")
        ->check(empty_path);
    command.add_option("--dump-profile", options.dump_profile, "For that page: what bench --profile --json printed")
        ->type_name("FILE")
        ->check(empty_path)
        ->needs("--dump-passes");
    command
        .add_flag_callback(
            "--no-dump-times", [&options] { options.dump_times = false; },
            "Leave the passes' times off that page, so that it is the same on every run")
        ->needs("--dump-passes");
    command.add_option("--replay", options.replay, "Take exactly the steps of a record")
        ->type_name("FILE")
        ->check(empty_path);
    CLI::Option* tuned =
        command.add_option("--tuned", options.tuned, "Take a record's steps for the kernels that match")
            ->type_name("FILE")
            ->check(empty_path);
    CLI::Option* cache =
        command.add_option("--cache", options.cache, "Look other kernels' steps up in an HTTP cache")->type_name("URL");
    command
        .add_flag_callback(
            "--no-tuned", [&options] { options.takes_tuned = false; }, "Ignore the manifest's tuned file and cache")
        ->excludes(tuned)
        ->excludes(cache);
    command.add_flag_callback("--no-build-cache", turn_cache_off, "Neither use nor fill the cache on this machine");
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

}  // namespace Mln
