mln_test(schedule SOURCES placement_test.cpp schedule_test.cpp LINK mln_schedule interpreter)
