add_executable(braid-probe probe.cc)
target_link_libraries(braid-probe PRIVATE Threads::Threads)
set_target_properties(braid-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

braid_program(braid-key-probe
  SOURCES history_probe.cc home_probe.cc key_probe.cc post_probe.cc probe_support.cc rocksdb_rows.cc steady_writes.cc
          table_probe.cc table_rows.cc
  LINKS braid::consumer braid::producer braid::workload PkgConfig::rocksdb)
set_target_properties(braid-key-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
