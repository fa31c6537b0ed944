# NAME.h repeats these headers, so their text is compiled in.
foreach(header abi driver dtype operator)
    set(path ${PROJECT_SOURCE_DIR}/include/mln/c/${header}.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    file(CONFIGURE OUTPUT ${header}_text.inc CONTENT "R\"abi(@text@)abi\"\n" @ONLY)
endforeach()

# Reading JSON would otherwise be a quarter of libmln.so.
mln_library(artifact SMALL
    SOURCES artifact.cpp c_header.cpp members.cpp metadata.cpp metadata_json.cpp tar.cpp
    PUBLIC mln_support
    PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(mln_artifact PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
