add_executable(llm-player player.cpp)
target_link_libraries(llm-player PRIVATE mln_runtime)
