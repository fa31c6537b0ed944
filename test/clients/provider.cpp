// A provider for the clients' tests.
#include <mln/sdk/native.hpp>

#include <algorithm>

static Mln::Buffer reversed(Mln::Buffer bytes) {
    std::ranges::reverse(bytes.bytes());
    return bytes;
}

PUBLISH(reverse, reversed)
