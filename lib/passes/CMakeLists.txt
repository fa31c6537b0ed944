mln_library(passes
    SOURCES
        grouping.cpp
        layout.cpp
        passes.cpp
        permutation.cpp
        rewrite.cpp
        transformations/common_subexpression.cpp
        transformations/constant_folding.cpp
        transformations/dead_code.cpp
        transformations/fold_affine.cpp
        transformations/group_with_reader.cpp
        transformations/merge_reshapes.cpp
        transformations/merge_transposes.cpp
        transformations/remove_identity.cpp
        transformations/sink_transpose.cpp
        transformations/transpose_to_reshape.cpp
    PUBLIC mln_graph)
