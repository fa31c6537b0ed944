mln_test(schedule SOURCES gpu_attention_test.cpp memory_plan_test.cpp placement_test.cpp schedule_test.cpp LINK mln_schedule interpreter)
