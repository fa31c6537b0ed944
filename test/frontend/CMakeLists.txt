mln_test(frontend SOURCES checkpoint_test.cpp operator_page_test.cpp package_test.cpp LINK mln_frontend)
