mln_test(tune SOURCES tune_test.cpp LINK mln_tune interpreter)
target_compile_definitions(test_tune PRIVATE MLN_RUN="$<TARGET_FILE:mln-run>")
add_dependencies(test_tune mln-run)
