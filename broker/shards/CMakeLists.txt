braid_library(shards
  SOURCES budget.cc median_finder.cc shard_keeper.cc shard_ledger.cc shard_map.cc shard_reports.cc shard_scan.cc
          shard_splits.cc shard_worker.cc shards.cc throttle.cc write_bill.cc
  LINKS braid::catalog braid::keys spdlog::spdlog)
