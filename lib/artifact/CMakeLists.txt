# Every NAME.h repeats abi.h, so its text is compiled in.
set(abi_path ${PROJECT_SOURCE_DIR}/include/mln/c/abi.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${abi_path})
file(READ ${abi_path} abi_text)
file(CONFIGURE OUTPUT abi_text.inc CONTENT "R\"abi(@abi_text@)abi\"\n" @ONLY)

mln_library(artifact
    SOURCES artifact.cpp c_header.cpp metadata.cpp metadata_json.cpp tar.cpp
    PUBLIC mln_support
    PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(mln_artifact PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
