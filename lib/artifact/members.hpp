// Where the parts of an application lie in an artifact's archive.
#pragma once

#include "artifact/application.hpp"

namespace Mln {

/// Calls `visit(name, bytes)` for each member, in the archive's order. They follow the weights.
template <typename Parts, typename Visit>
void for_each_member(Parts& application, const Visit& visit) {
    if (application.orchestration) {
        visit("orchestration.wasm", application.orchestration->wasm);
        visit("orchestration.so", application.orchestration->library);
    }
    for (auto& provider : application.providers) visit("native/" + provider.name + ".so", provider.bytes);
    for (auto& asset : application.assets) visit("assets/" + asset.name, asset.bytes);
}

std::vector<Application::Named> members_of(const Application& application);

/// Why tar could not unpack a file of this name, or would put it outside its folder. Empty if nothing is wrong.
std::string fault_in_name(std::string_view name);

/// Throws Error unless each part can be unpacked to a file of its own.
void check_names(const Application& application);

/// "graph", "native" or "orchestration".
std::string_view name_of(Application::Entry entry);

}  // namespace Mln
