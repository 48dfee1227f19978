braid_test(bench SOURCES bench_test.cc LINKS braid::workload)
