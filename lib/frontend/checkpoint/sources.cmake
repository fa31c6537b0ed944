list(APPEND checkpoint_sources
    ${CMAKE_CURRENT_LIST_DIR}/checkpoint.cpp
    ${CMAKE_CURRENT_LIST_DIR}/hub.cpp
    ${CMAKE_CURRENT_LIST_DIR}/safetensors.cpp)
