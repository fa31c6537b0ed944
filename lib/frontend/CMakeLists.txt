include(checkpoint/sources.cmake)
mln_library(frontend
    SOURCES model.cpp package/cache.cpp package/compile.cpp package/package.cpp ${checkpoint_sources}
    PUBLIC mln_manifest mln_ops
    PRIVATE nlohmann_json::nlohmann_json)
# Packages link it, so it must exist by the time that this library's users run.
add_dependencies(mln_frontend mln_sdk)
