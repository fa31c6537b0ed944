# The tests of later layers use the interpreter too.
add_library(interpreter STATIC interpreter.cpp)
target_include_directories(interpreter PUBLIC ${PROJECT_SOURCE_DIR}/test)
target_link_libraries(interpreter PUBLIC mln_ops GTest::gmock)

mln_test(ops SOURCES shapes_test.cpp values_test.cpp LINK interpreter)
