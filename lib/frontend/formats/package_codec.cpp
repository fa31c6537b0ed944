#include "frontend/formats/package_codec.hpp"

#include "codec/builtin.hpp"
#include "support/lexer.hpp"

namespace Mln {

std::unique_ptr<CodecProvider> find_package_codec(const Plan& /*plan*/, const Located<std::string>& format) {
    throw Error(Diagnostic{"there is no format " + quote(format.value), format.location,
                           suggest(format.value, builtin_formats())});
}

}  // namespace Mln
