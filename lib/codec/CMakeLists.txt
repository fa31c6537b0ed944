mln_library(codec SOURCES block_codec.cpp builtin.cpp fit.cpp PUBLIC mln_sdk_core)
# Every building machine must choose the same codes, whether it has fused multiply-adds or not.
target_compile_options(mln_codec PRIVATE -ffp-contract=off)
