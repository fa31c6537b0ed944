mln_test(sdk SOURCES sdk_test.cpp LINK mln_sdk_core)
