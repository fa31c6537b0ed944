#include "report/page/page.hpp"

#include "report/graphviz.hpp"
#include "report/page/data.hpp"
#include "report/page/sources.hpp"

namespace Mln {
namespace {

std::string page_of(const PageParts& parts) {
    constexpr std::string_view marker = "<!-- data -->";
    std::string elements;
    for (const auto& [name, json] : parts)
        elements += fmt::format("<script type=\"application/json\" id=\"data-{}\">{}</script>\n", name, json);
    std::string page(page_template());
    return page.replace(page.find(marker), marker.size(), elements);
}

void write_page(const Journal& journal, const PageSubject& subject, const std::string& profile,
                const std::string& failure) {
    const TemporaryFolder staging(journal.folder);
    if (journal.loaded) write_file(staging.path() / "graph-load.dot", graphviz_of(*journal.loaded));
    if (journal.transformed) write_file(staging.path() / "graph-final.dot", graphviz_of(*journal.transformed));
    write_file(staging.path() / "index.html", page_of(page_parts(journal, subject, profile, failure)));
    staging.publish();
}

}  // namespace

void with_page(const std::optional<Path>& folder, const PageSubject& subject,
               const std::function<void(Dumps&)>& build) {
    const std::string profile = folder && subject.profile ? read_profile(*subject.profile) : "";
    Dumps dumps(folder);
    const Journal* journal = dumps.journal();
    if (!journal) return build(dumps);
    try {
        build(dumps);
    } catch (const std::exception& failure) {
        try {
            write_page(*journal, subject, profile, failure.what());
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it must not hide why the build failed.
        }
        throw;
    }
    write_page(*journal, subject, profile, "");
}

}  // namespace Mln
