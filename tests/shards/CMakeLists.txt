braid_test(shards
  SOURCES ../keys/key_rig.cc map_test.cc sdk_test.cc shard_rig.cc split_test.cc throttle_test.cc
  LINKS braid_log_rig braid_test_broker braid::hub)
