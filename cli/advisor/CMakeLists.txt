braid_library(advisor
  SOURCES advice.cc advice_json.cc advice_text.cc candidate.cc distinct_sketch.cc field_reader.cc judgement.cc
          key_meter.cc sample.cc value_counter.cc
  LINKS braid::input braid::shell PkgConfig::xxhash simdjson::simdjson)
