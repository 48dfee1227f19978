braid_library(control
  SOURCES control.cc group_calls.cc heat_report.cc hub_calls.cc key_calls.cc
  LINKS braid::feeds braid::groups)
