#include "loop/host.hpp"

#include "support/overloaded.hpp"

namespace Mln::Host {
namespace {

void walk_any(auto& block, const auto& visit) {
    for (auto& statement : block) {
        visit(statement);
        if (auto* branch = std::get_if<Branch>(&statement.node)) {
            walk_any(branch->then_block, visit);
            walk_any(branch->else_block, visit);
        } else if (auto* loop = std::get_if<While>(&statement.node)) {
            walk_any(loop->test, visit);
            walk_any(loop->body, visit);
        }
    }
}

}  // namespace

void walk(const Block& block, const std::function<void(const Statement&)>& visit) {
    walk_any(block, visit);
}

void walk_mutable(Block& block, const std::function<void(Statement&)>& visit) {
    walk_any(block, visit);
}

std::vector<std::string> buffers_of(const Statement& statement) {
    using Names = std::vector<std::string>;
    return std::visit(Overloaded{
                          [](const Call& call) {
                              Names names = call.arguments;
                              if (!call.scratch.empty()) names.push_back(call.scratch);
                              return names;
                          },
                          [](const Copy& copy) { return Names{copy.from, copy.to}; },
                          [](const Branch& branch) { return Names{branch.condition}; },
                          [](const While& loop) { return Names{loop.condition}; },
                          [](const Check&) { return Names{}; },
                          [](const ReadExtent& read) { return Names{read.buffer}; },
                      },
                      statement.node);
}

std::vector<Dimension> found_in_outputs(const Function& function, std::span<const Dimension> dimensions) {
    std::set<std::string> used;
    for (const Buffer& buffer : function.buffers)
        if (buffer.storage == Storage::Output)
            for (const Index& extent : buffer.shape) used.merge(extent.variables());
    std::vector<Dimension> found;
    for (const Dimension& dimension : dimensions)
        if (dimension.found && used.contains(dimension.name)) found.push_back(dimension);
    return found;
}

}  // namespace Mln::Host
