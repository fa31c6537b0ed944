# What mln-run has too.
add_library(mln_command_line STATIC
    bench.cpp bench_against.cpp call_clock.cpp call_flags.cpp command_line.cpp console.cpp invocation.cpp live_output.cpp
    profile.cpp resident_call.cpp run.cpp slowdown.cpp state_files.cpp terminal.cpp timing.cpp trace.cpp whole_file.cpp
    reference/completion.cpp reference/man_page.cpp reference/outline.cpp)
target_compile_definitions(mln_command_line PRIVATE MLN_VERSION="${PROJECT_VERSION}")
target_include_directories(mln_command_line INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mln_command_line PRIVATE mln_inputs CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)
if(MLN_RUNTIME_ONLY)
    return()
endif()

add_executable(mlnc
    build.cpp build_flags.cpp cache.cpp depfile.cpp deployment_text.cpp file_list.cpp inspect.cpp main.cpp opt.cpp
    precision.cpp progress.cpp tune.cpp tune_text.cpp verify.cpp
    cost/changes.cpp cost/command.cpp cost/tree.cpp cost/views.cpp)
target_link_libraries(mlnc PRIVATE
    mln_command_line mln_driver mln_runtime mln_transform mln_tune CLI11::CLI11 nlohmann_json::nlohmann_json)

# A run path only for an LLVM that the loader would not find. Debian's own folder for it has just a link, which belongs
# to the -dev package, and would keep libllvm22 out of the .deb's Depends.
get_target_property(llvm LLVM LOCATION)
file(REAL_PATH ${llvm} llvm)
cmake_path(GET llvm PARENT_PATH run_path)
list(REMOVE_ITEM run_path ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
set_target_properties(mlnc PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${run_path}")
