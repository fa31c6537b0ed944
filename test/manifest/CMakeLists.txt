mln_test(manifest SOURCES plan_test.cpp policy_test.cpp schemes_test.cpp LINK mln_manifest)
