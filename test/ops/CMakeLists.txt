# The tests of later layers use the interpreter too.
add_library(interpreter STATIC arrays.cpp interpreter.cpp)
target_include_directories(interpreter PUBLIC ${PROJECT_SOURCE_DIR}/test)
target_link_libraries(interpreter PUBLIC mln_ops GTest::gmock)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
mln_test(ops SOURCES ${tests} LINK interpreter)
