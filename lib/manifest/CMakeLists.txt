file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mln_library(manifest SOURCES ${sources} PUBLIC mln_support PRIVATE tomlplusplus::tomlplusplus)
