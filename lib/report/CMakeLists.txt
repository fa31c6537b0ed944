mln_library(report
    SOURCES application_summary.cpp cost.cpp dumps.cpp placement_summary.cpp report.cpp roofline.cpp tuning_summary.cpp
    PUBLIC mln_artifact mln_loop mln_manifest
    PRIVATE nlohmann_json::nlohmann_json)
