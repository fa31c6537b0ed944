// Suffix, and a hook that has the name of one in the package that uses this.
#include "plugin.hpp"

Mln::Buffer Suffix::forward(Mln::Runtime::Session& /*session*/, Mln::Buffer input) {
    input.append(options_.text);
    return input;
}

ENTRYPOINT(Suffix)

PUBLISH(mark, [](Mln::Runtime::Session&, Mln::Buffer output) {
    output.append("<plugin>");
    return output;
})
