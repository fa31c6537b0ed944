// NumPy's archives. Checksums keep changes from the arrays inside, which the target npy covers.
#include "driver/npz.hpp"

#include <algorithm>
#include <cstring>

#include "fuzz/harness.hpp"

namespace Mln::Fuzz {

void consume(std::string_view input) {
    const NpzFile file(file_of(input));
    for (const std::string& name : file.names()) file.read(name);
}

/// Changes a number of 2, 4 or 8 bytes soon after a signature, where the headers have their fields.
void mutate(std::string& input, Dice& dice) {
    constexpr size_t longest_header = 84;
    const size_t signature = input.rfind("PK", dice.below(input.size()));
    if (signature == std::string::npos) fail("it is no archive");
    const size_t offset = signature + dice.below(std::min(longest_header, input.size() - signature));
    const size_t width = std::min(size_t{2} << dice.below(3), input.size() - offset);
    int64_t number = 0;
    std::memcpy(&number, &input[offset], width);
    number = dice.integer(number);
    std::memcpy(&input[offset], &number, width);
}

}  // namespace Mln::Fuzz
