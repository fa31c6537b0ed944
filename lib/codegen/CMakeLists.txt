mln_library(codegen
    SOURCES compile.cpp exponential.cpp frame.cpp link.cpp rounding.cpp scalar_ops.cpp target.cpp term.cpp
            trigonometry.cpp value_emitter.cpp
            cpu/host_emitter.cpp cpu/init_emitter.cpp cpu/kernel_emitter.cpp
    PUBLIC mln_schedule
    PRIVATE mln_isl lldELF lldCommon LLVM)
target_include_directories(mln_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
