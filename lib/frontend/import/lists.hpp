// What importers do with plain lists.
#pragma once

namespace Mln::Import {

template <typename List>
List joined(List first, const List& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

}  // namespace Mln::Import
