braid_library(control
  SOURCES access_calls.cc backup_calls.cc backup_source.cc backups.cc budgeted_call.cc call.cc cluster_calls.cc
          cluster_merges.cc cluster_routing.cc cluster_survey.cc control.cc feed_calls.cc group_calls.cc heat_report.cc hub_calls.cc
          key_calls.cc node_calls.cc services.cc
  LINKS braid::auth braid::feeds braid::groups braid::monitor braid::session)
