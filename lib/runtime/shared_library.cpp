#include "runtime/shared_library.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "support/diagnostic.hpp"
#include "support/files.hpp"

namespace Mln {

/// dlopen knows a library by its path, and this path is a descriptor's number. So the descriptor stays open for as
/// long as the library is loaded: otherwise the next one with that number would get this one's code.
struct SharedLibrary::Loaded {
    int descriptor = memfd_create("mln-code", MFD_CLOEXEC);
    std::string path = fmt::format("/proc/self/fd/{}", descriptor);
    void* handle = nullptr;

    ~Loaded() {
        if (descriptor < 0) return;
        if (handle) dlclose(handle);
        if (void* resident = handle ? dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) : nullptr)
            dlclose(resident);
        else
            close(descriptor);
    }
};

SharedLibrary::SharedLibrary(std::string_view bytes) {
    const auto loaded = std::make_shared<Loaded>();
    if (loaded->descriptor < 0) fail("cannot load compiled code: {}", std::strerror(errno));
    write_file(loaded->path, bytes);
    loaded->handle = dlopen(loaded->path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!loaded->handle) fail("cannot load compiled code: {}", dlerror());
    loaded_ = loaded;
}

void* SharedLibrary::symbol(const std::string& name) const {
    void* address = dlsym(loaded_->handle, name.c_str());
    if (!address) fail("the compiled code has no symbol {}", name);
    return address;
}

}  // namespace Mln
