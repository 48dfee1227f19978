braid_test(consumer SOURCES decoding_test.cc gap_test.cc group_test.cc loss_test.cc query_test.cc reader_test.cc
           LINKS braid_test_broker)
