#include "loop/stages.hpp"

#include "loop/walk.hpp"

namespace Mln {

std::set<std::string> buffers_accessed(const Statement& statement) {
    std::set<std::string> names;
    walk({&statement, 1}, [&](const Statement& each) {
        for_each_access(each, [&](const Access& access, Use) { names.insert(access.buffer); });
    });
    return names;
}

const If* versions_of(const Block& block) {
    return block.size() == 1 ? block.front().as<If>() : nullptr;
}

std::map<std::string, Stages> stages_of_buffers(const Block& block) {
    std::map<std::string, Stages> stages;
    const auto note = [&](const std::string& buffer, Stages own) {
        Stages& known = stages.try_emplace(buffer, own).first->second;
        known = known.joined(own);
    };
    if (const If* versions = versions_of(block)) {
        stages = stages_of_buffers(versions->then_block);
        for (const auto& [buffer, own] : stages_of_buffers(versions->else_block)) note(buffer, own);
        return stages;
    }
    for (size_t stage = 0; stage < block.size(); ++stage)
        for (const std::string& buffer : buffers_accessed(block[stage])) note(buffer, {stage, stage});
    return stages;
}

}  // namespace Mln
