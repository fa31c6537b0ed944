mln_test(artifact SOURCES application_test.cpp artifact_test.cpp c_header_test.cpp LINK mln_artifact)
target_compile_definitions(test_artifact PRIVATE MLN_CC="${CMAKE_C_COMPILER}" MLN_CXX="${CMAKE_CXX_COMPILER}")
