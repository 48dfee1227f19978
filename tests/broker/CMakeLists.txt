# A log on a disk in memory, for the tests of whatever is built on the log.
add_library(braid_log_rig STATIC log/fake_disk.cc log/log_rig.cc)
target_link_libraries(braid_log_rig PUBLIC braid_test_options braid::log)
if(BRAID_PRECOMPILE)
  target_precompile_headers(braid_log_rig REUSE_FROM braid_headers_test)
endif()

braid_test(log
  SOURCES log/compacted_stream_test.cc log/compaction_cost_test.cc log/compaction_fault_test.cc log/compaction_test.cc
          log/damage_test.cc log/partition_log_test.cc log/power_cut_test.cc log/producer_table_test.cc
          log/read_part_test.cc log/retention_test.cc log/table_model.cc log/threads_test.cc log/trim_test.cc
          log/check_test.cc log/posix_disk_test.cc
  LINKS braid_log_rig)
braid_test(broker
  SOURCES catalog/catalog_test.cc groups/blob_table_test.cc groups/groups_test.cc groups/kafka_groups_test.cc
          groups/membership_test.cc net/memory_budget_test.cc
  LINKS braid::groups braid::session)
