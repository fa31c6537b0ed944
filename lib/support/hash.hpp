// Content hashes that are the same on every machine: XXH3-128, as 32 hexadecimal digits.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace Mln {

class Hasher {
public:
    Hasher();
    void add(std::string_view bytes);
    std::string digest() const;

private:
    std::shared_ptr<XXH3_state_s> state_;
};

std::string hash_of(std::string_view bytes);

}  // namespace Mln
