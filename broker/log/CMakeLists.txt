braid_library(log
  SOURCES committer.cc compaction_pass.cc compaction_policy.cc journal.cc local_partition.cc local_store.cc
          log_context.cc newest_rows.cc partition_compaction.cc partition_recovery.cc partition_trim.cc
          partition_upkeep.cc partition_write.cc posix_disk.cc producer_table.cc recently_used.cc segment.cc
          segment_files.cc segment_format.cc segment_index.cc segment_seek.cc segment_writer.cc sifted_batch.cc worker_pool.cc
          partition_cut.cc partition_log.cc pinning_disk.cc segment_copy.cc
          log_check.cc overlay_disk.cc partition_salvage.cc segment_survey.cc
  LINKS braid::protocol PkgConfig::xxhash)
