braid_library(log
  SOURCES committer.cc journal.cc local_partition.cc local_store.cc log_context.cc partition_recovery.cc
          partition_upkeep.cc partition_write.cc posix_disk.cc producer_table.cc recently_used.cc segment.cc
          segment_format.cc segment_index.cc worker_pool.cc
  LINKS braid::protocol)
