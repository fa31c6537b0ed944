cmake_minimum_required(VERSION 3.25)
project(mlnc VERSION 0.1.0 LANGUAGES C CXX)

option(MLN_TESTS "Build the tests" ON)
option(MLN_RUNTIME_ONLY "Build only libmln, mln-run and the Python package, which need no LLVM" OFF)
option(MLN_WERROR "Treat warnings as errors" OFF)
set(MLN_PRECOMPILED "" CACHE PATH "The folder of the precompiled system headers that tools/common.sh makes, if any")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${MLN_WERROR}>:-Werror>)
include(cmake/sanitize.cmake)

# mlnc finds its files from its own place, so the build folder is laid out as an installed copy is.
if(NOT EXISTS ${PROJECT_BINARY_DIR}/include)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()

# mln_precompiled(TARGET NAME) starts each of the target's C++ sources from NAME.pch. CMake's own precompiled headers
# hold the build folder's path, so ccache could not share objects between checkouts.
function(mln_precompiled target name)
    if(MLN_PRECOMPILED)
        target_compile_options(${target} PRIVATE
            "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-fPIC -include-pch \"${MLN_PRECOMPILED}/${name}.pch\">")
    endif()
endfunction()

include(third_party/dependencies.cmake)

# mln_library(NAME [SMALL] SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes the target mln_NAME for one folder of lib/.
# A SMALL one is compiled for size, and so that the linker can drop each function that a program does not call.
function(mln_library name)
    cmake_parse_arguments(ARG "SMALL" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
    add_library(mln_${name} STATIC ${ARG_SOURCES})
    target_include_directories(mln_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
    target_link_libraries(mln_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
    # Keeps this folder's path out of what is installed.
    target_compile_options(mln_${name} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}=mlnc)
    if(ARG_SMALL)
        target_compile_options(mln_${name} PRIVATE $<$<CONFIG:Release>:-Os> -ffunction-sections)
    else()
        mln_precompiled(mln_${name} library)
    endif()
endfunction()

# A folder links only to those before it.
set(MLN_LAYERS support artifact runtime manifest transform loop graph ops sdk codec frontend passes schedule codegen application report driver tune)
if(SKBUILD) # pip wants only the Python package.
    set(MLN_LAYERS support artifact runtime)
elseif(MLN_RUNTIME_ONLY) # Of the last three, mln-run needs one small library each.
    set(MLN_LAYERS support artifact runtime manifest loop driver)
endif()
foreach(layer ${MLN_LAYERS})
    add_subdirectory(lib/${layer})
endforeach()
add_subdirectory(tools/python)
if(SKBUILD)
    return()
endif()

add_subdirectory(tools/mlnc)
add_subdirectory(tools/mln-run)
include(cmake/installation.cmake)
include(cmake/packages.cmake)
if(MLN_RUNTIME_ONLY)
    return()
endif()

add_subdirectory(tools/bench/llm)
add_subdirectory(tools/bench/chat)
add_subdirectory(manifests/llama)

if(MLN_TESTS)
    enable_testing()
    add_subdirectory(test)
endif()
