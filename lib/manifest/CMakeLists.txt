file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mln_library(manifest SOURCES ${sources} PUBLIC mln_support PRIVATE mln_artifact tomlplusplus::tomlplusplus)
