find_package(valijson REQUIRED)

mln_test(transform SOURCES record_test.cpp recorder_test.cpp tuned_test.cpp LINK mln_transform nlohmann_json::nlohmann_json valijson)
