file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
mln_test(application SOURCES ${sources} LINK mln_application)
add_subdirectory(library)
