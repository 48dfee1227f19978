braid_library(groups
  SOURCES assignment.cc blob_groups.cc blob_name.cc blob_table.cc checkpoint_blobs.cc classic_group.cc
          classic_rebalance.cc consumer_protocol.cc group_directory.cc group_handover.cc group_names.cc groups.cc
          groups_for_kafka.cc kafka_groups.cc kafka_offsets.cc membership.cc receivers.cc
  LINKS braid::hub)
