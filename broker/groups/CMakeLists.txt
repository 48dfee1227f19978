braid_library(groups
  SOURCES assignment.cc blob_groups.cc blob_name.cc blob_table.cc checkpoint_blobs.cc group_directory.cc
          group_names.cc groups.cc membership.cc receivers.cc
  LINKS braid::hub)
