add_executable(mlnc bench.cpp inspect.cpp main.cpp profile.cpp run.cpp terminal.cpp verify.cpp)
target_compile_definitions(mlnc PRIVATE MLN_VERSION="${PROJECT_VERSION}")
target_link_libraries(mlnc PRIVATE
    mln_driver mln_runtime mln_transform CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)
