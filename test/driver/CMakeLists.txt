mln_test(driver SOURCES built.cpp graphs_test.cpp pipeline_test.cpp LINK mln_driver interpreter)
