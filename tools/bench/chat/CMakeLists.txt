add_executable(chat-race race.cpp)
target_link_libraries(chat-race PRIVATE mln_runtime)
