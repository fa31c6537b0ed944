file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(application SOURCES ${sources}
    PUBLIC mln_artifact mln_codegen mln_frontend mln_manifest mln_runtime
    PRIVATE nlohmann_json::nlohmann_json)
include(translation/sources.cmake)
mln_embed_translation_sources(mln_application)
