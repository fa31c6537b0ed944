// A shared object loaded from memory.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace Mln {

/// Copies share the library, which is unloaded with the last of them. Failures throw Error.
class SharedLibrary {
public:
    explicit SharedLibrary(std::string_view bytes);

    void* symbol(const std::string& name) const;

    /// As in `function<mln_init_function>("digits_init")`.
    template <typename Pointer>
    Pointer function(const std::string& name) const {
        return reinterpret_cast<Pointer>(symbol(name));
    }

private:
    struct Loaded;
    std::shared_ptr<const Loaded> loaded_;
};

}  // namespace Mln
