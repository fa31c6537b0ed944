file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(loop SOURCES ${sources} PUBLIC mln_transform PRIVATE mln_isl)
