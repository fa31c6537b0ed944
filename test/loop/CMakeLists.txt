file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_test(loop SOURCES ${sources} LINK mln_loop mln_isl)
