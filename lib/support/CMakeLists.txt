file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(support SOURCES ${sources}
    PUBLIC fmt::fmt
    PRIVATE ${MLN_XXHASH} Threads::Threads)
