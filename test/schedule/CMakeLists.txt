mln_test(schedule SOURCES schedule_test.cpp LINK mln_schedule interpreter)
