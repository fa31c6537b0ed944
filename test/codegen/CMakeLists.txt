mln_test(codegen
    SOURCES compiled.cpp dot_test.cpp gpu_test.cpp hand_written.cpp loops_test.cpp math_test.cpp operations_test.cpp
            shuffles_test.cpp simulated.cpp simulator_faults_test.cpp simulator_test.cpp
            ../loop/transformations/meaning.cpp ../loop/transformations/random_nest.cpp ../loop/transformations/random_steps.cpp
    LINK mln_driver)
target_include_directories(test_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
