mln_test(support SOURCES index_test.cpp plumbing_test.cpp LINK mln_support)
