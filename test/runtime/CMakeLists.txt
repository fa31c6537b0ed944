mln_test(runtime
    SOURCES cpu_limits_test.cpp npy_test.cpp session_test.cpp thread_choice_test.cpp thread_pool_test.cpp tiny_model.cpp
    LINK mln_runtime)
target_compile_definitions(test_runtime PRIVATE MLN_CC="${CMAKE_C_COMPILER}")

mln_test(command_line SOURCES command_line_test.cpp tiny_model.cpp LINK mln_runtime nlohmann_json::nlohmann_json)
target_compile_definitions(test_command_line PRIVATE MLN_CC="${CMAKE_C_COMPILER}" MLN_PROGRAM="$<TARGET_FILE:mlnc>")
add_dependencies(test_command_line mlnc)

mln_test(slowdown SOURCES slowdown_test.cpp LINK mln_command_line)

# mock/libcuda.so.1 has a folder to itself, so that only a program that is pointed there finds it.
add_library(mock_cuda SHARED cuda/mock_driver.cpp)
target_link_libraries(mock_cuda PRIVATE mln_runtime)
target_link_options(mock_cuda PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(mock_cuda PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock)

add_library(walk_kernels MODULE cuda/walk_kernels.cpp)
target_include_directories(walk_kernels PRIVATE ${PROJECT_SOURCE_DIR}/lib)

mln_test(cuda_runtime
    SOURCES cuda/device_session_test.cpp cuda/driver_test.cpp cuda/simulated_driver_test.cpp cuda/walk_model.cpp tiny_model.cpp
    LINK mln_runtime nlohmann_json::nlohmann_json)
target_compile_definitions(test_cuda_runtime PRIVATE
    MLN_MOCK_FOLDER="$<TARGET_FILE_DIR:mock_cuda>" MLN_RUN_PROGRAM="$<TARGET_FILE:mln-run>"
    MLN_WALK_KERNELS="$<TARGET_FILE:walk_kernels>" MLN_CC="${CMAKE_C_COMPILER}")
add_dependencies(test_cuda_runtime mln-run mock_cuda walk_kernels)
find_path(MLN_CUDA_INCLUDE cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(MLN_CUDA_INCLUDE)
    target_include_directories(test_cuda_runtime SYSTEM PRIVATE ${MLN_CUDA_INCLUDE})
endif()
