mln_test(graph SOURCES text_test.cpp LINK mln_ops)
