file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
mln_test(schedule SOURCES ${tests} LINK mln_schedule interpreter)
