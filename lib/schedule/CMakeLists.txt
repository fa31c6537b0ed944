mln_library(schedule
    SOURCES constant_plan.cpp contraction.cpp cpu_strategy.cpp memory_plan.cpp schedule.cpp seams.cpp tile_shape.cpp
    PUBLIC mln_loop)
