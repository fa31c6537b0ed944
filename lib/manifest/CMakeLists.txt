mln_library(manifest
    SOURCES calibration.cpp dimensions.cpp entry.cpp expand.cpp flags.cpp inputs.cpp plan.cpp policy.cpp
            exports.cpp policy_flags.cpp read_policies.cpp read_schemes.cpp toml.cpp
    PUBLIC mln_support
    PRIVATE tomlplusplus::tomlplusplus)
