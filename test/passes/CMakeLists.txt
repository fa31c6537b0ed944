file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
mln_test(passes SOURCES harness.cpp ${tests} LINK mln_passes mln_ops interpreter)
