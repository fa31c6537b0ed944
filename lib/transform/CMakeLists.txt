mln_library(transform SOURCES step.cpp PUBLIC mln_support)
