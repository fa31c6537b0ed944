mln_test(report SOURCES report_test.cpp LINK mln_report interpreter nlohmann_json::nlohmann_json)
