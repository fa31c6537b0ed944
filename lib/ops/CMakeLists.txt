file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mln_library(ops SOURCES ${sources} PUBLIC mln_graph)
