file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
mln_library(sdk_core SOURCES ${sources} PUBLIC mln_ops PRIVATE mln_manifest nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# All that a graph package links: the SDK, as much of the layers below as that uses, and main.
add_library(mln_sdk SHARED main.cpp)
target_link_libraries(mln_sdk PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,mln_sdk_core>)
target_link_options(mln_sdk PRIVATE LINKER:--as-needed)

# mlnc finds the SDK in ../include and ../lib, so the build folder is laid out as an installed copy is.
if(NOT EXISTS ${PROJECT_BINARY_DIR}/include)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()
