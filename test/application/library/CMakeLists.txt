# Programs that use libmln.so, and nothing else of ours, on the artifacts that write_artifacts makes once.
set(artifacts ${CMAKE_CURRENT_BINARY_DIR}/artifacts)
add_executable(write_artifacts write_artifacts.cpp ../../runtime/tiny_model.cpp)
target_include_directories(write_artifacts PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_compile_definitions(write_artifacts PRIVATE MLN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" MLN_CC="${CMAKE_C_COMPILER}")
target_compile_options(write_artifacts PRIVATE -O0)
target_link_libraries(write_artifacts PRIVATE mln_application)
add_test(NAME library.write_artifacts COMMAND write_artifacts ${artifacts})
set_tests_properties(library.write_artifacts PROPERTIES
    FIXTURES_SETUP artifacts ENVIRONMENT MLN_CACHE_DIR=${PROJECT_BINARY_DIR}/test/application/cache)
file(MAKE_DIRECTORY ${artifacts})

# library_test(NAME SOURCE LIBRARY...) makes a program that runs in the artifacts' folder.
function(library_test name source)
    add_executable(library_${name} ${source})
    set_target_properties(library_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
    target_compile_options(library_${name} PRIVATE -pedantic -O0)
    target_link_libraries(library_${name} PRIVATE ${ARGN} Threads::Threads)
    add_test(NAME library.${name} COMMAND library_${name} WORKING_DIRECTORY ${artifacts})
    set_tests_properties(library.${name} PROPERTIES FIXTURES_REQUIRED artifacts TIMEOUT 300)
endfunction()

library_test(graphs graphs.c mln)
library_test(applications applications.c mln)
library_test(threads threads.c mln)
library_test(cpp classes.cpp mln GTest::gmock GTest::gtest_main)

# The others each bring an allocator of their own, in place of ASan's.
if(MLN_SANITIZE)
    return()
endif()
library_test(leaks leaks.c mln)

# What a session on the CPU runs, again with ThreadSanitizer. The rest comes from mln_runtime as it is.
file(GLOB_RECURSE shared_by_threads CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/runtime/*.cpp)
list(FILTER shared_by_threads EXCLUDE REGEX "/lib/runtime/(cuda/|simulator/|shared/|npy|cpu_limits)")
library_test(races "threads.c;${shared_by_threads}" mln_runtime)
set_target_properties(library_races PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(library_races PRIVATE -fsanitize=thread -g1)
target_link_options(library_races PRIVATE -fsanitize=thread)
set_tests_properties(library.races PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
