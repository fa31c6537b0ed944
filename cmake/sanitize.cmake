# The configuration with ASan and UBSan. It carries libFuzzer's counters too, so one tree serves tests and fuzzing.
option(MLN_SANITIZE "Build with ASan, UBSan and the fuzz targets; needs Clang" OFF)

if(MLN_SANITIZE)
    set(ignored ${CMAKE_CURRENT_LIST_DIR}/sanitize_ignored.txt)
    # The precompiled headers of tools/common.sh must agree with the first line.
    add_compile_options(
        -O1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined,fuzzer-no-link
        -fno-sanitize-recover=all -fsanitize-ignorelist=${ignored}
        -gline-tables-only -fno-omit-frame-pointer)
    # One shared runtime serves the programs, libmln.so, and the packages and providers that the tests compile.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
        OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    cmake_path(GET runtime PARENT_PATH runtime_folder)
    add_link_options(-fsanitize=address,undefined -shared-libsan LINKER:-rpath,${runtime_folder})
endif()
