mln_library(ops
    SOURCES boundary.cpp control.cpp elementwise.cpp families.cpp matmul.cpp movement.cpp normalization.cpp
            reduction.cpp window.cpp
    PUBLIC mln_graph)
