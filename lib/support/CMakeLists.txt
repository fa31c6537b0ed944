mln_library(support
    SOURCES diagnostic.cpp dtype.cpp files.cpp hash.cpp index.cpp jobs.cpp lexer.cpp process.cpp ranges.cpp
    PUBLIC fmt::fmt
    PRIVATE ${MLN_XXHASH} Threads::Threads)
