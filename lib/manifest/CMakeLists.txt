mln_library(manifest
    SOURCES calibration.cpp dimensions.cpp entry.cpp expand.cpp flags.cpp inputs.cpp plan.cpp policy.cpp read_policies.cpp
            exports.cpp read_schemes.cpp toml.cpp
    PUBLIC mln_support
    PRIVATE tomlplusplus::tomlplusplus)
