mln_test(runtime SOURCES npy_test.cpp session_test.cpp thread_pool_test.cpp tiny_model.cpp LINK mln_runtime)
target_compile_definitions(test_runtime PRIVATE MLN_CC="${CMAKE_C_COMPILER}")

mln_test(command_line SOURCES command_line_test.cpp tiny_model.cpp LINK mln_runtime nlohmann_json::nlohmann_json)
target_compile_definitions(test_command_line PRIVATE MLN_CC="${CMAKE_C_COMPILER}" MLN_PROGRAM="$<TARGET_FILE:mlnc>")
add_dependencies(test_command_line mlnc)

# mock/libcuda.so.1 has a folder to itself, so that only a program that is pointed there finds it.
add_library(mock_cuda SHARED cuda/mock_driver.cpp)
target_link_libraries(mock_cuda PRIVATE mln_runtime)
target_link_options(mock_cuda PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(mock_cuda PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock)
