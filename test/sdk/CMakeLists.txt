mln_test(sdk SOURCES dag_test.cpp sdk_test.cpp LINK mln_sdk_core)
