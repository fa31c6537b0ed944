# Puts the package in build/python/mln, with a libmln.so of its own, so that the folder works wherever it is copied.
if(NOT MLN_PYTHON_HEADERS OR NOT MLN_DLPACK)
    set(lack "it needs the headers of Python 3.11 or later and of DLPack; on Debian, install python3-dev and libdlpack-dev")
    if(SKBUILD)
        message(FATAL_ERROR "The Python package cannot be built: ${lack}.")
    endif()
    message(WARNING "The Python package is left out: ${lack}.")
    return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/mln)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(mln_python_native MODULE ${sources})
# The stable ABI: one build serves every Python from 3.11 on.
target_compile_definitions(mln_python_native PRIVATE Py_LIMITED_API=0x030B0000 MLN_VERSION="${PROJECT_VERSION}")
target_compile_options(mln_python_native PRIVATE -O2)
target_include_directories(mln_python_native SYSTEM PRIVATE ${MLN_PYTHON_HEADERS} ${MLN_DLPACK})
target_link_libraries(mln_python_native PRIVATE mln)
set_target_properties(mln_python_native PROPERTIES
    OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

file(GLOB modules CONFIGURE_DEPENDS mln/*.py mln/*.pyi mln/py.typed)
add_custom_target(mln_python ALL
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${modules} $<TARGET_SONAME_FILE:mln> ${package}
    VERBATIM)
add_dependencies(mln_python mln_python_native)

if(SKBUILD)
    install(DIRECTORY ${package} DESTINATION . COMPONENT python USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
endif()
