// What `mlnc verify` prints.

#include "commands.hpp"
#include "json.hpp"
#include "precision.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"

namespace Mln {
namespace {

std::string difference_text(const Difference& difference) {
    std::string text = fmt::format("{} of {} beyond the tolerance, largest difference {:.3g}", difference.beyond,
                                   difference.elements, difference.largest);
    if (difference.not_finite > 0)
        text += fmt::format("; {} are expected to be NaN or infinite", difference.not_finite);
    return text;
}

std::string outputs_text(const Agreement& agreement) {
    const bool several =
        !agreement.outputs.empty() && agreement.outputs.front().entrypoint != agreement.outputs.back().entrypoint;
    std::vector<Row> rows;
    for (const Agreement::Output& output : agreement.outputs) {
        rows.push_back(
            {quote(output.name) + (several ? " of " + output.entrypoint : ""), difference_text(output.difference)});
        if (!output.difference.example.empty()) rows.push_back({"", output.difference.example});
    }
    return as_columns(rows);
}

std::string tensor_text(const Diagnosis::Tensor& tensor) {
    std::string text = tensor.name.empty() ? "the result of " + tensor.opcode
                                           : quote(tensor.name) + ", the result of " + tensor.opcode;
    if (!tensor.origins.empty()) text += " from " + join_as(tensor.origins, quote);
    return tensor.path.empty() ? text : text + " in " + tensor.path;
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
    std::string text;
    if (const auto& tensor = diagnosis.tensor)
        text = "The first tensor that differs is " + printable_line(tensor_text(*tensor)) + "\n" +
               as_columns({{difference_text(tensor->difference)},
                           {"in " + tensor->sample + ", " + tensor->difference.example}});
    return text +
           printable_line(fmt::format("The transformation at fault is {}, step {} of {}", text_of(diagnosis.step),
                                      diagnosis.number,
                                      diagnosis.kernel ? "kernel " + *diagnosis.kernel : "the graph")) +
           "\n  the build passes with the steps before it, and fails with it\n";
}

/// JSON has no infinity, and writes null for it.
Json json_of(const Difference& difference) {
    Json json{{"elements", difference.elements},
              {"beyond_tolerance", difference.beyond},
              {"not_finite", difference.not_finite},
              {"largest_difference", difference.largest}};
    if (!difference.example.empty()) json["example"] = difference.example;
    return json;
}

void add_diagnosis(Json& json, const Diagnosis& diagnosis) {
    if (const auto& tensor = diagnosis.tensor) {
        json["first_difference"] = {{"name", tensor->name},
                                    {"opcode", tensor->opcode},
                                    {"path", tensor->path},
                                    {"origins", tensor->origins},
                                    {"sample", tensor->sample}};
        json["first_difference"].update(json_of(tensor->difference));
    }
    json["at_fault"] = {{"kernel", diagnosis.kernel ? Json(*diagnosis.kernel) : Json()},
                        {"number", diagnosis.number},
                        {"step", Json::parse(to_json(std::span(&diagnosis.step, 1))).at(0)},
                        {"builds", diagnosis.builds}};
}

}  // namespace

std::string as_text(const Verdict& verdict) {
    const Agreement& agreement = verdict.agreement;
    std::string text = verdict.precision ? precision_text(*verdict.precision) : "";
    text += fmt::format("{} against {}{}\n{}", count_of(verdict.samples.size(), "sample"), verdict.reference,
                        agreement.in_lockstep ? ", in lockstep" : "", outputs_text(agreement));
    if (const std::optional<double>& least = verdict.criteria.least_top1)
        text += fmt::format("  top-1 agrees in {} of {}: {:.4g}, where {} is needed\n", agreement.top1.agreeing,
                            count_of(agreement.top1.rows, "row"), agreement.top1.share(), *least);
    if (agreement.refusal) text += as_columns({{*agreement.refusal}});
    if (verdict.plain_build_fails)
        text +=
            "The -O0 build fails too, so no transformation is at fault: look at the given outputs, the tolerances, and "
            "the operators\n";
    if (verdict.diagnosis) text += diagnosis_text(*verdict.diagnosis);
    if (!verdict.cpus.empty())
        text += agreement.passed ? fmt::format("The CPU variants that ran: {}\n", join(verdict.cpus))
                                 : fmt::format("The CPU variant at fault is {}\n", verdict.cpus.back());
    if (!verdict.skipped_cpus.empty())
        text += fmt::format("Not verified, as this machine cannot run them: {}\n", join(verdict.skipped_cpus));
    return text + (agreement.passed ? "passed" : "failed");
}

std::string as_json(const Verdict& verdict) {
    const Agreement& agreement = verdict.agreement;
    Json json{{"passed", agreement.passed},
              {"reference", verdict.reference},
              {"samples", verdict.samples},
              {"outputs", Json::array()}};
    for (const Agreement::Output& output : agreement.outputs) {
        json["outputs"].push_back({{"entrypoint", output.entrypoint}, {"name", output.name}});
        json["outputs"].back().update(json_of(output.difference));
    }
    if (agreement.top1.rows > 0) json["top1"] = top1_json(agreement.top1);
    if (!verdict.cpus.empty()) json.update({{"cpus", verdict.cpus}, {"skipped_cpus", verdict.skipped_cpus}});
    if (agreement.in_lockstep) json["in_lockstep"] = true;
    if (verdict.precision) json["against_f32"] = precision_json(*verdict.precision);
    if (agreement.refusal) json["refusal"] = *agreement.refusal;
    if (verdict.plain_build_fails) json["plain_build_fails"] = true;
    if (verdict.diagnosis) add_diagnosis(json, *verdict.diagnosis);
    return indented_text(json);
}

}  // namespace Mln
