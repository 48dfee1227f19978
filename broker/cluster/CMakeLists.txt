braid_library(web_client SOURCES web_client.cc LINKS braid::protocol CURL::libcurl)

add_subdirectory(etcd)
add_subdirectory(bucket)

braid_library(cluster
  SOURCES alarms.cc catalog_follower.cc cluster_query.cc cluster_report.cc
          directory.cc forwarder.cc holdings.cc identity.cc janitor.cc
          key_snapshots.cc member.cc owner_plan.cc peer_links.cc peer_service.cc peer_session.cc placement.cc
  LINKS braid::bucket braid::client braid::control braid::session spdlog::spdlog)
