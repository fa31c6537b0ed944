mln_library(driver
    SOURCES build.cpp jobs.cpp loaded_kernels.cpp opt.cpp outputs.cpp pipeline.cpp weights.cpp
    PUBLIC mln_codegen mln_frontend mln_passes mln_report mln_runtime Threads::Threads)
set_source_files_properties(outputs.cpp PROPERTIES COMPILE_DEFINITIONS MLN_VERSION="${PROJECT_VERSION}")
