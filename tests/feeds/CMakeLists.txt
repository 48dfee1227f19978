braid_test(feeds
  SOURCES ../keys/key_rig.cc client_test.cc fault_test.cc feed_rig.cc home_test.cc
  LINKS braid_log_rig braid_test_broker braid::feeds)
