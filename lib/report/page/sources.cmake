# mln_embed_page(TARGET) adds the definition of what sources.hpp declares: index.html, with the files that it names inside.
function(mln_embed_page target)
    set(web ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/web)
    file(GLOB files CONFIGURE_DEPENDS ${web}/*)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
    file(READ ${web}/index.html page)
    foreach(file ${files})
        cmake_path(GET file FILENAME name)
        file(READ ${file} text)
        string(REPLACE "<script src=\"${name}\"></script>" "<script>\n${text}</script>" page "${page}")
        string(REPLACE "<link rel=\"stylesheet\" href=\"${name}\">" "<style>\n${text}</style>" page "${page}")
    endforeach()
    file(CONFIGURE OUTPUT page_sources.cpp @ONLY CONTENT [[
#include "report/page/sources.hpp"

std::string_view Mln::page_template() {
    return R"source(@page@)source";
}
]])
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_sources.cpp)
endfunction()
