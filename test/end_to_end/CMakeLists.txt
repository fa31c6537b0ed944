mln_test(end_to_end SOURCES build_test.cpp object_test.cpp project.cpp LINK mln_runtime mln_transform)
target_compile_definitions(test_end_to_end PRIVATE
    MLN_PROGRAM="$<TARGET_FILE:mlnc>"
    MLN_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache"
    MLN_CC="${CMAKE_C_COMPILER}"
    MLN_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
add_dependencies(test_end_to_end mlnc)
