mln_test(driver SOURCES built.cpp cache_blocks_test.cpp devices_test.cpp graphs_test.cpp pipeline_test.cpp random_graph.cpp
    random_graphs_test.cpp volatile_test.cpp LINK mln_driver interpreter)
mln_test(verify SOURCES verify_test.cpp LINK mln_driver interpreter)
mln_test(convolutions SOURCES bands_test.cpp built.cpp few_columns_test.cpp winograd_test.cpp LINK mln_driver interpreter)
