#include "tune_text.hpp"

#include <algorithm>

#include "command_line.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace Mln {
namespace {

using End = TuneResult::End;

constexpr double seconds_between_bars = 0.2, seconds_between_lines = 10;
constexpr size_t bar_width = 20;

const char* name_of(End end) {
    switch (end) {
        case End::Exhausted: return "exhausted";
        case End::OutOfTime: return "out_of_time";
        case End::Interrupted: return "interrupted";
        case End::Picked: break;
    }
    return "picked";
}

std::string table_of(const TuneResult& result) {
    const bool is_measured = result.end != End::Picked;
    std::vector<Row> rows{is_measured ? Row{"kernel", "share", "tried", "speedup", "with"} : Row{"kernel", "with"}};
    for (const TuneResult::TunedKernel& kernel : result.kernels) {
        if (!is_measured && kernel.is_changed) rows.push_back({kernel.name, text_of(kernel.picks)});
        if (kernel.tried == 0) continue;
        rows.push_back({kernel.name, fmt::format("{:.1f}%", 100 * kernel.share), std::to_string(kernel.tried),
                        kernel.is_changed ? fmt::format("{:.2f}", kernel.speedup) : "-",
                        kernel.is_changed ? text_of(kernel.picks) : "-"});
    }
    return rows.size() > 1 ? as_columns(rows) : "";
}

std::string notes_of(const TuneResult& result) {
    std::map<std::string, std::pair<size_t, double>> left_alone;
    for (const TuneResult::TunedKernel& kernel : result.kernels) {
        if (kernel.left_alone.empty()) continue;
        ++left_alone[kernel.left_alone].first;
        left_alone[kernel.left_alone].second += kernel.share;
    }
    std::string text;
    for (const auto& [reason, kernels] : left_alone)
        text += fmt::format("left alone, as {}: {} with {:.1f}% of the time\n", reason,
                            count_of(kernels.first, "kernel"), 100 * kernels.second);
    return text;
}

std::string gain_of(const TuneResult& result) {
    std::string text =
        fmt::format("tried {} for {} in {:.0f} s{}\n", count_of(result.tried(), "candidate"), result.cpu,
                    result.seconds, result.end == End::OutOfTime ? ", and more time would try more" : "");
    if (result.lost_final_race)
        return text + "the whole model was not faster with the winners, so the starting steps stay\n";
    if (result.end == End::Interrupted)
        return text + "interrupted: the winners so far are kept, but the whole model has not raced the starting one\n";
    if (result.calls.empty()) return text + "the time ran out before the model had been measured\n";
    if (result.is_cut_short()) return text + "the time is too short for a round of candidates and the final race\n";
    if (result.winners.kernels.empty()) return text + "nothing beat the starting steps\n";
    for (const TuneResult::Call& call : result.calls)
        text += fmt::format("{} is {:.3f} times as fast as at the start\n", call.text, call.speedup);
    return text;
}

Json json_of(const TuneResult::TunedKernel& kernel) {
    Json choices = Json::object();
    for (const ChoicePoint& point : kernel.choices)
        for (const Alternative& alternative : point.alternatives) choices[point.name].push_back(alternative.value);
    Json json{
        {"name", kernel.name},          {"hash", kernel.hash},       {"share", kernel.share}, {"tried", kernel.tried},
        {"changed", kernel.is_changed}, {"speedup", kernel.speedup}, {"picks", kernel.picks}, {"choices", choices}};
    if (!kernel.left_alone.empty()) json["left_alone"] = kernel.left_alone;
    return json;
}

}  // namespace

ProgressDisplay::ProgressDisplay(ProgressStyle style)
    : style_(style), next_at_(style == ProgressStyle::Occasional ? seconds_between_lines : 0) {}

ProgressDisplay::~ProgressDisplay() {
    clear_status();
}

void ProgressDisplay::show(const TuneProgress& progress) {
    if (style_ == ProgressStyle::None || progress.elapsed < next_at_) return;
    const bool is_bar = style_ == ProgressStyle::Redrawn;
    next_at_ = progress.elapsed + (is_bar ? seconds_between_bars : seconds_between_lines);
    const std::string line =
        fmt::format("{:.0f} of {:.0f} s, {} tried, {} faster: {}", progress.elapsed, progress.seconds, progress.tried,
                    count_of(progress.improved, "kernel"), progress.activity);
    if (!is_bar) return tell(line);
    const auto filled = static_cast<size_t>(std::min(progress.elapsed / progress.seconds, 1.0) * bar_width);
    show_status(fmt::format("[{:{}}] {}", std::string(filled, '#'), bar_width, line));
}

std::string as_text(const TunedFile& tuned) {
    const TuneResult& result = tuned.result;
    std::string text = table_of(result);
    text +=
        result.end == End::Picked ? "these steps were neither timed nor checked\n" : notes_of(result) + gain_of(result);
    if (tuned.stored > 0) text += fmt::format("stored {} in the cache\n", count_of(tuned.stored, "kernel"));
    return printable(text + fmt::format("wrote {}\n{}", tuned.path.string(), tuned.advice));
}

std::string as_json(const TunedFile& tuned) {
    const TuneResult& result = tuned.result;
    Json calls = Json::array(), kernels = Json::array(), rejections = Json::array();
    for (const TuneResult::Call& call : result.calls)
        calls.push_back({{"call", call.text},
                         {"start_ms", call.milliseconds},
                         {"speedup", call.speedup > 0 ? Json(call.speedup) : Json()}});
    for (const TuneResult::TunedKernel& kernel : result.kernels) kernels.push_back(json_of(kernel));
    for (const TuneResult::Rejection& each : result.rejections)
        rejections.push_back({{"kernel", each.kernel}, {"picks", each.picks}, {"reason", each.reason}});
    const Json json{{"file", tuned.path.string()}, {"cpu", result.cpu},
                    {"end", name_of(result.end)},  {"seconds", result.seconds},
                    {"tried", result.tried()},     {"lost_final_race", result.lost_final_race},
                    {"stored", tuned.stored},      {"calls", calls},
                    {"kernels", kernels},          {"rejected", rejections}};
    return indented_text(json);
}

}  // namespace Mln
