file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(schedule SOURCES ${sources}
    PUBLIC mln_loop)
