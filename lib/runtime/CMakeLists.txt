file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(runtime SOURCES ${sources}
    PUBLIC mln_artifact
    PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
