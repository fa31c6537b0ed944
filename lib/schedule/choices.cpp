#include "schedule/choices.hpp"

#include <algorithm>

namespace Mln {

size_t Choices::choose(const std::string& kind, std::vector<Alternative> alternatives) {
    const std::string name = fmt::format("{}.{}", kind, ++counts_[kind]);
    const auto pick = picks_.find(picks_.contains(name) ? name : kind);
    size_t position = 0;
    if (pick != picks_.end())
        if (const auto found = std::ranges::find(alternatives, pick->second, &Alternative::value);
            found != alternatives.end())
            position = found - alternatives.begin();
    const std::string taken = alternatives[position].value;
    points_.push_back({name, taken, std::move(alternatives)});
    return position;
}

}  // namespace Mln
