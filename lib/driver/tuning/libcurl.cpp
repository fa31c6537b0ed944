#include "driver/tuning/libcurl.hpp"

#include <dlfcn.h>

#include "support/diagnostic.hpp"

namespace Mln {

const Libcurl& Libcurl::get() {
    static const Libcurl functions;
    return functions;
}

void* Libcurl::find(const char* name) {
    void* library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    void* function = library ? dlsym(library, name) : nullptr;
    if (!function) fail("{}; install libcurl 7.87 or later, which is libcurl4 on Debian", dlerror());
    return function;
}

}  // namespace Mln
