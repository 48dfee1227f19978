braid_test(advisor SOURCES field_reader_test.cc sketch_test.cc LINKS braid::advisor)
