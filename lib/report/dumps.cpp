#include "report/dumps.hpp"

#include "loop/text.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

bool is_dump(const Path& path) {
    const std::string name = path.filename();
    const size_t digits = name.find_first_not_of("0123456789");
    return path.extension() == ".ir" && digits >= 2 && name[digits] == '-' && fs::is_regular_file(path);
}

std::vector<Path> entries_of(const Path& folder) {
    return fs::is_directory(folder) ? std::vector<Path>(fs::directory_iterator(folder), {}) : std::vector<Path>();
}

void remove_dumps(const Path& folder) {
    for (const Path& entry : entries_of(folder))
        if (is_dump(entry)) fs::remove(entry);
}

void write_dump(const Path& folder, size_t number, std::string_view name, std::string_view text) {
    fs::create_directories(folder);
    write_file(folder / fmt::format("{:02}-{}.ir", number, name), text);
}

}  // namespace

Dumps::Dumps(std::optional<Path> folder) : folder_(std::move(folder)) {
    if (!folder_) return;
    if (fs::exists(*folder_) && !fs::is_directory(*folder_))
        fail("cannot write dumps in {}: it is not a folder", folder_->string());
    remove_dumps(*folder_);
    for (const Path& kernel : entries_of(*folder_ / "kernels")) {
        remove_dumps(kernel);
        if (fs::is_directory(kernel) && fs::is_empty(kernel)) fs::remove(kernel);
    }
}

void Dumps::after_pass(std::string_view pass, const std::function<std::string()>& text) {
    if (folder_) write_dump(*folder_, passes_++, pass, text());
}

void Dumps::follow(Recorder<Kernel>& recorder, const std::string& cpu) const {
    if (!folder_) return;
    const Path folder = *folder_ / "kernels" / (recorder.ir().name + (cpu.empty() ? "" : "." + cpu));
    write_dump(folder, 0, "lowered", text_of(recorder.ir()));
    recorder.observe([folder, &recorder](const Step& step, const Kernel& kernel) {
        write_dump(folder, recorder.steps().size(), step.type,
                   fmt::format("// {}\n{}", text_of(step), text_of(kernel)));
    });
}

}  // namespace Mln
