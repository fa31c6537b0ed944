file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(runtime SOURCES ${sources}
    PUBLIC mln_artifact
    PRIVATE ${MLN_PTHREADPOOL} ${CMAKE_DL_LIBS})
