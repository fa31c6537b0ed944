#include "runtime/provider/library.hpp"

#include <algorithm>
#include <set>

#include "artifact/fault.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// The dynamic loader's message names what it lacks, which is a system library or a version or symbol of one.
SharedLibrary open_library(const std::string& title, std::string_view bytes) {
    try {
        return SharedLibrary(bytes);
    } catch (const Error& error) {
        throw Fault(MLN_PROVIDER_FAILED,
                    {fmt::format("{}: {}", title, error.diagnostics().front().message),
                     {},
                     {"the system libraries that it was linked with must be installed here, in versions no older; "
                      "LD_LIBRARY_PATH adds folders to search"}});
    }
}

mln_provider read_table(const std::string& title, const SharedLibrary& library) {
    const mln_provider* table = library.function<decltype(&mln_provider_table)>("mln_provider_table")();
    if (!table) fail_with(MLN_PROVIDER_FAILED, "the mln_provider_table of {} returns null", title);
    if (table->version > MLN_PROVIDER_VERSION)
        throw Fault(MLN_NEWER_FORMAT,
                    {fmt::format("{} is for version {} of the provider ABI, and this release has version {}", title,
                                 table->version, MLN_PROVIDER_VERSION),
                     {},
                     {"use a newer release, or build the provider with this one's headers"}});
    if (table->version == 0 || table->size != sizeof(mln_provider))
        throw Fault(MLN_PROVIDER_FAILED,
                    {fmt::format("the table of {} has version {} and size {}", title, table->version, table->size),
                     {},
                     {"set `version` to MLN_PROVIDER_VERSION and `size` to sizeof(mln_provider)"}});
    return *table;
}

}  // namespace

ProviderLibrary::ProviderLibrary(std::string_view label, std::string_view bytes)
    : title_("provider " + quote(label)), library_(open_library(title_, bytes)), table_(read_table(title_, library_)) {
    check_lists();
}

void ProviderLibrary::check_lists() const {
    if ((table_.function_count > 0 && !table_.functions) || (table_.operator_count > 0 && !table_.operators) ||
        std::ranges::count(operators(), nullptr) > 0)
        fail_with(MLN_PROVIDER_FAILED, "the table of {} counts functions or operators that are null", title_);
    for (const mln_operator* each : operators())
        if (each->size < sizeof(mln_operator) || !each->name || !each->run)
            fail_with(MLN_PROVIDER_FAILED, "an operator of {} lacks its `size`, `name` or `run`", title_);
    std::set<std::string_view> names;
    for (const mln_provider_function& function : functions()) {
        if (!function.name || !function.call)
            fail_with(MLN_PROVIDER_FAILED, "function {} of {} lacks its `name` or `call`", names.size(), title_);
        if (!names.insert(function.name).second)
            fail_with(MLN_PROVIDER_FAILED, "{} has two functions named {}", title_, quote(function.name));
    }
}

}  // namespace Mln
