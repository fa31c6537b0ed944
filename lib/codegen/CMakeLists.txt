file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mln_library(codegen SOURCES ${sources}
    PUBLIC mln_schedule
    PRIVATE mln_isl lldELF lldCommon LLVM)
target_include_directories(mln_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
