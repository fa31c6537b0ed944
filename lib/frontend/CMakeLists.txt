file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(frontend SOURCES ${sources}
    PUBLIC mln_codec mln_manifest
    PRIVATE nlohmann_json::nlohmann_json mln_onnx)
# Packages link it, so it must exist by the time that this library's users run.
add_dependencies(mln_frontend mln_sdk)
