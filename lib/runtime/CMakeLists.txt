file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/shared/[^/]*$")
mln_library(runtime SOURCES ${sources}
    PUBLIC mln_artifact
    PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# libmln.so is the C API, and of the rest only what that reaches.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/shared/exports.map)
add_library(mln SHARED shared/formatting.cpp)
target_link_libraries(mln PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,mln_runtime>)
target_compile_options(mln PRIVATE -Os -ffunction-sections)
target_include_directories(mln INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_options(mln PRIVATE LINKER:--version-script=${exports},--gc-sections,--as-needed,--no-undefined)
set_target_properties(mln PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports})
