braid_test(monitor SOURCES backlog_test.cc LINKS braid::protocol)
