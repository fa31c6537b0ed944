mln_test(runtime SOURCES npy_test.cpp session_test.cpp thread_pool_test.cpp tiny_model.cpp LINK mln_runtime)
target_compile_definitions(test_runtime PRIVATE MLN_CC="${CMAKE_C_COMPILER}")

mln_test(command_line SOURCES command_line_test.cpp tiny_model.cpp LINK mln_runtime nlohmann_json::nlohmann_json)
target_compile_definitions(test_command_line PRIVATE MLN_CC="${CMAKE_C_COMPILER}" MLN_PROGRAM="$<TARGET_FILE:mlnc>")
add_dependencies(test_command_line mlnc)
