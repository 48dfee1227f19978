braid_library(monitor
  SOURCES hub_watch.cc large_key_watch.cc metrics.cc monitor.cc warnings.cc
  LINKS braid::groups prometheus-cpp::core)
target_compile_definitions(braid_monitor PRIVATE BRAID_VERSION="${PROJECT_VERSION}")
