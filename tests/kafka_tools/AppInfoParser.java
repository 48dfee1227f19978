package org.apache.kafka.common.utils;

/** The pinned file connectors are a release behind the rest, and ask for their version here. Kafka 4.4 moved it. */
public final class AppInfoParser {
  private AppInfoParser() {}

  public static String getVersion() {
    return org.apache.kafka.common.utils.internals.AppInfoParser.getVersion();
  }
}
