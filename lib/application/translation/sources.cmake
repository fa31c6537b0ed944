# mln_embed_translation_sources(TARGET) adds the definition of what sources.hpp declares.
function(mln_embed_translation_sources target)
    set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    foreach(file ${here}/embedder.c ${here}/freestanding.h ${here}/stacks.h ${PROJECT_SOURCE_DIR}/lib/runtime/sandbox/abi.h)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
        cmake_path(GET file FILENAME name)
        file(READ ${file} text)
        string(APPEND entries "{\"${name}\", R\"source(${text})source\"},\n")
    endforeach()
    file(CONFIGURE OUTPUT translation_sources.cpp @ONLY CONTENT [[
#include "application/translation/sources.hpp"

std::map<std::string, std::string> Mln::embedder_sources() {
    return {@entries@};
}
]])
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/translation_sources.cpp)
endfunction()
