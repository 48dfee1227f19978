braid_library(control SOURCES control.cc group_calls.cc hub_calls.cc key_calls.cc LINKS braid::groups)
