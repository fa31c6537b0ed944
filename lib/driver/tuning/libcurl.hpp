// libcurl, loaded on first use. It brings some 25 libraries with it, which would slow every start of mlnc.
#pragma once

#include <curl/curl.h>

namespace Mln {

/// The functions that mlnc calls, without their "curl_".
struct Libcurl {
    /// Throws Error if the library is not installed.
    static const Libcurl& get();

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name.
#define MLN_CURL_FUNCTION(name) \
    decltype(&curl_##name) name = reinterpret_cast<decltype(&curl_##name)>(find("curl_" #name))
    MLN_CURL_FUNCTION(easy_cleanup);
    MLN_CURL_FUNCTION(easy_escape);
    MLN_CURL_FUNCTION(easy_getinfo);
    MLN_CURL_FUNCTION(easy_init);
    MLN_CURL_FUNCTION(easy_perform);
    MLN_CURL_FUNCTION(easy_setopt);
    MLN_CURL_FUNCTION(easy_strerror);
    MLN_CURL_FUNCTION(free);
    MLN_CURL_FUNCTION(slist_append);
    MLN_CURL_FUNCTION(slist_free_all);
    MLN_CURL_FUNCTION(url);
    MLN_CURL_FUNCTION(url_cleanup);
    MLN_CURL_FUNCTION(url_dup);
    MLN_CURL_FUNCTION(url_get);
    MLN_CURL_FUNCTION(url_set);
    MLN_CURL_FUNCTION(url_strerror);
#undef MLN_CURL_FUNCTION
    // NOLINTEND(bugprone-macro-parentheses)

private:
    static void* find(const char* name);
};

}  // namespace Mln
