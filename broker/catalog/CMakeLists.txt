braid_library(catalog SOURCES catalog.cc sqlite_store.cc LINKS braid::protocol SQLite::SQLite3)
