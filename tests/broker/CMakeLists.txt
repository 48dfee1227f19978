braid_test(log
  SOURCES log/damage_test.cc log/fake_disk.cc log/log_rig.cc log/partition_log_test.cc log/power_cut_test.cc
          log/producer_table_test.cc log/retention_test.cc log/threads_test.cc
  LINKS braid::log)
braid_test(broker
  SOURCES catalog/catalog_test.cc groups/groups_test.cc groups/membership_test.cc net/memory_budget_test.cc
  LINKS braid::groups braid::session)
