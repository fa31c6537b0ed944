mln_library(report
    SOURCES application_summary.cpp cost.cpp dumps.cpp file_hashes.cpp graphviz.cpp placement_summary.cpp report.cpp
        roofline.cpp tuning_summary.cpp
        cost/amount.cpp cost/graph_cost.cpp cost/lifetimes.cpp cost/trip_count.cpp
        page/data.cpp page/history.cpp page/listings.cpp page/memory_picture.cpp page/page.cpp
    PUBLIC mln_artifact mln_graph mln_manifest mln_passes mln_schedule
    PRIVATE nlohmann_json::nlohmann_json ${MLN_CRYPTO})
include(page/sources.cmake)
mln_embed_page(mln_report)
