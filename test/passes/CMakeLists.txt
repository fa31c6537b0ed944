mln_test(passes SOURCES caches_test.cpp chains_test.cpp codes_test.cpp harness.cpp passes_test.cpp policy_test.cpp quantization_test.cpp
        paired_products_test.cpp recognition_test.cpp slices_test.cpp transformations_test.cpp winograd_test.cpp
        views_test.cpp
        resizing_test.cpp trimming_test.cpp
        integer_test.cpp rounding_steps_test.cpp
        batch_slices_test.cpp
    LINK mln_passes mln_ops interpreter)
mln_test(step_page SOURCES step_page_test.cpp LINK mln_passes mln_ops)
