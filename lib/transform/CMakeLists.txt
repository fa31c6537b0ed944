mln_library(transform SOURCES record.cpp step.cpp step_text.cpp tuned.cpp PUBLIC mln_support PRIVATE nlohmann_json::nlohmann_json)

# The schema travels in the program, as one string literal.
file(READ record.schema.json schema)
file(CONFIGURE OUTPUT record.schema.inc CONTENT "R\"json(@schema@)json\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS record.schema.json)
target_include_directories(mln_transform PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
