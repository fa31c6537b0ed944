mln_test(report SOURCES cost_test.cpp report_test.cpp LINK mln_report interpreter nlohmann_json::nlohmann_json)
