// GET and PUT of small files under one URL, through libcurl.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace Mln {

struct HttpAnswer {
    long status = 0;
    std::string body;
    std::string failure;  ///< Why there is no whole answer, if there is none.
    bool is_too_large = false;
};

/// Requests share a connection, have time limits, and follow no redirect.
class HttpFolder {
public:
    static constexpr size_t most_bytes = 1 << 20;

    /// Throws Error, which does not repeat the URL, unless that is http or https. It makes no request.
    explicit HttpFolder(const std::string& url);
    ~HttpFolder();

    /// The scheme, host and port. The rest of a URL may hold secrets.
    std::string server() const;

    /// Each of the `segments` is escaped, and added to the URL's path.
    HttpAnswer get(const std::vector<std::string>& segments);
    HttpAnswer put(const std::vector<std::string>& segments, const std::string& json);

private:
    struct Handles;
    std::unique_ptr<Handles> handles_;

    HttpAnswer request(const std::vector<std::string>& segments);
};

}  // namespace Mln
