braid_library(kafka
  SOURCES apis.cc call.cc cluster_apis.cc config_apis.cc faults.cc fetch_api.cc kafka_session.cc offset_apis.cc
          produce_api.cc sasl_apis.cc topic_apis.cc topic_config.cc wire.cc
  LINKS braid::control braid::session)
