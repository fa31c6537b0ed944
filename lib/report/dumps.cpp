#include "report/dumps.hpp"

#include "graph/text.hpp"
#include "loop/text.hpp"
#include "report/page/journal.hpp"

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

/// Gives the file's name.
std::string write_dump(const Path& folder, size_t number, std::string_view name, std::string_view text) {
    std::string file = fmt::format("{:02}-{}.ir", number, name);
    fs::create_directories(folder);
    write_file(folder / file, text);
    return file;
}

/// Stops the pass's clock. That comes before anything is printed, which may take longer than the pass.
void end_pass(Journal& journal, std::string_view pass) {
    const std::chrono::duration<double, std::milli> time = Journal::Clock::now() - journal.started;
    journal.passes.push_back({.name = std::string(pass), .milliseconds = journal.running.empty() ? 0 : time.count()});
    journal.running.clear();
}

Journal::Schedule& start_schedule(Journal& journal, const std::string& kernel, const std::string& cpu) {
    const std::scoped_lock lock(journal.adding);
    return journal.schedules[kernel][cpu] = {};
}

}  // namespace

Dumps::Dumps(std::optional<Path> folder) : folder_(std::move(folder)) {
    if (!folder_) return;
    if (fs::exists(*folder_) && !fs::is_directory(*folder_))
        fail("cannot write dumps in {}: it is not a folder", folder_->string());
    remove_dumps(*folder_);
    for (const char* name : {"index.html", "graph-load.dot", "graph-final.dot"}) fs::remove(*folder_ / name);
    for (const Path& kernel : entries_of(*folder_ / "kernels")) {
        remove_dumps(kernel);
        if (fs::is_directory(kernel) && fs::is_empty(kernel)) fs::remove(kernel);
    }
    journal_ = std::make_shared<Journal>();
    journal_->folder = *folder_;
}

void Dumps::before_pass(std::string_view pass, const Graph* graph) {
    if (!journal_) return;
    journal_->running = pass;
    if (graph && pass == "grouping") journal_->refused_fusions = refused_fusions(*graph);
    journal_->started = Journal::Clock::now();
}

void Dumps::after_pass(std::string_view pass, const std::function<std::string()>& text) {
    if (!journal_) return;
    end_pass(*journal_, pass);
    const std::string printed = text();
    journal_->texts.add(printed);
    journal_->passes.back().file = write_dump(*folder_, passes_++, pass, printed);
}

void Dumps::after_pass(std::string_view pass, const Graph& graph, std::span<const Step> steps) {
    if (!journal_) return;
    after_pass(pass, [&] { return text_of(graph); });
    const std::span own = steps.subspan(std::exchange(journal_->graph_steps, steps.size()));
    journal_->passes.back().steps.assign(own.begin(), own.end());
    journal_->passes.back().nodes = graph.nodes().size();
    if (!journal_->loaded) journal_->loaded = graph;
    if (!journal_->transformed || !own.empty()) journal_->transformed = graph;
}

void Dumps::after_pass(std::string_view pass, const Program& program) {
    if (!journal_) return;
    after_pass(pass, [&] { return text_of(program); });
    if (!journal_->lowered) journal_->lowered = program;
    if (const size_t dot = pass.find('.'); pass.substr(0, dot) == "memory-plan")
        journal_->planned.emplace_back(dot == std::string_view::npos ? "" : pass.substr(dot + 1), program);
}

void Dumps::after_idle_pass(std::string_view pass) {
    if (journal_) end_pass(*journal_, pass);
}

void Dumps::follow(Recorder<Kernel>& recorder, const std::string& cpu) const {
    if (!journal_) return;
    const Path folder = *folder_ / "kernels" / (recorder.ir().name + (cpu.empty() ? "" : "." + cpu));
    Journal::Schedule& schedule = start_schedule(*journal_, recorder.ir().name, cpu);
    const std::string lowered = text_of(recorder.ir());
    schedule.texts.add(lowered);
    write_dump(folder, 0, "lowered", lowered);
    recorder.observe([folder, &recorder, &schedule](const Step& step, const Kernel& kernel) {
        const std::string text = text_of(kernel);
        schedule.steps.push_back(step);
        schedule.texts.add(text);
        write_dump(folder, recorder.steps().size(), step.type, fmt::format("// {}\n{}", text_of(step), text));
    });
}

}  // namespace Mln
