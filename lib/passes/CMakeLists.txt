file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(passes SOURCES ${sources}
    PUBLIC mln_graph PRIVATE mln_ops)
