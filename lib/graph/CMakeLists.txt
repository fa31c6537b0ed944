file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mln_library(graph SOURCES ${sources} PUBLIC mln_loop)
