file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(support SOURCES ${sources}
    PUBLIC fmt::fmt
    PRIVATE ${MLN_XXHASH} Threads::Threads)
# libmln.so calls few of these functions, and its linker drops the rest.
target_compile_options(mln_support PRIVATE -ffunction-sections)
