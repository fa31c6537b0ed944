find_package(GTest REQUIRED)

# mln_test(NAME SOURCES ... LINK ...) makes the program test_NAME for one folder of test/.
function(mln_test name)
    cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
    add_executable(test_${name} ${ARG_SOURCES})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
    target_compile_definitions(test_${name} PRIVATE MLN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_compile_options(test_${name} PRIVATE -O0)
    mln_precompiled(test_${name} test)
    target_link_libraries(test_${name} PRIVATE ${ARG_LINK} GTest::gmock GTest::gtest_main)
    # Tests compile every kernel that they test.
    gtest_discover_tests(test_${name} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
        PROPERTIES ENVIRONMENT MLN_BUILD_CACHE=packages)
endfunction()

# All headers in one unit. Two types of one name are then an error, where the linker would mix up their functions.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ../lib/*.hpp ../tools/mlnc/*.hpp)
set(first ${headers})
list(FILTER first INCLUDE REGEX ^lib/frontend/) # They use names of Mln::Import that other layers declare in Mln.
list(PREPEND headers ${first})
list(JOIN headers ">\n#include <" includes)
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "#include <@includes@>\n" @ONLY)
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
target_include_directories(all_headers PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tools/mlnc)
target_include_directories(all_headers SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(all_headers PRIVATE -O0)
set_target_properties(all_headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(all_headers PRIVATE mln_tune mln_onnx)

include(GoogleTest)
foreach(folder ${MLN_LAYERS} end_to_end fuzz)
    add_subdirectory(${folder})
endforeach()
