braid_library(etcd SOURCES etcd_client.cc etcd_mirror.cc etcd_session.cc etcd_store.cc
  LINKS braid::catalog braid::web_client spdlog::spdlog)
