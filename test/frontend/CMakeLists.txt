mln_test(frontend SOURCES checkpoint_test.cpp package_test.cpp LINK mln_frontend)
