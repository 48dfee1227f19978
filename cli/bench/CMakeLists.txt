braid_library(workload SOURCES checker.cc latency_histogram.cc workload.cc LINKS braid::protocol)
braid_library(bench
  SOURCES bench.cc bench_report.cc bench_run.cc load_reader.cc load_sender.cc
  LINKS braid::connection braid::consumer braid::producer braid::shell braid::workload)
