// A provider's function, to invoke and to serve as a hook.
#include <mln/sdk/native.hpp>

PUBLISH(reverse, [](Mln::Buffer input) {
    std::ranges::reverse(input.bytes());
    return input;
})
