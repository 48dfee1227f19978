// What the console reads of the API's replies. The OpenAPI description says what each member means.

export interface Problem {
  status: number;
  detail: string;
  retriable: boolean;
  cursor?: string;
}

export interface Keyed {
  key?: string | null;
  key_base64?: string;
}

export interface Rates {
  events_in?: number;
  bytes_in?: number;
  events_out?: number;
  bytes_out?: number;
}

export interface Warning extends Keyed {
  kind: string;
  severity: "critical" | "warning";
  hub: string | null;
  group: string | null;
  partition: number | null;
  message: string;
}

export interface ClusterNode {
  id: number;
  state: string;
  started: string;
  addresses: { native: string };
  partitions: number;
  bytes: number;
  group_share: number;
}

export interface Cluster {
  id: string;
  node: number;
  trouble: string | null;
  unowned_partitions: number;
  nodes: ClusterNode[];
}

export interface BrokerNode {
  node?: number;
  version: string;
  addresses: { native: string; http: string; amqp: string; kafka: string };
  tls: { native: boolean; http: boolean; amqp: boolean; kafka: boolean };
  has_keys: boolean;
  disk: { total: number; used: number; free: number } | null;
  warnings: Warning[];
  warning_count: number;
}

export interface Partition extends Rates {
  id: number;
  node?: number;
  first: number;
  next: number;
  bytes: number;
  hot?: boolean;
}

export interface Shard {
  id: number;
  first: { partition: number };
  last: { partition: number };
  bytes: number | null;
  keys: number | null;
  throughput: number | null;
  rate: number;
  throttled: number;
}

export interface Hub extends Rates {
  name: string;
  description: string;
  created: string;
  partition_count: number;
  partitioner: string;
  key_paths: string[];
  table: boolean;
  feed: boolean;
  sort_key_path: string | null;
  sort_key_type: "string" | "number" | null;
  retention_ms: number | null;
  retention_bytes: number | null;
  compact_after_ms: number | null;
  tombstone_retention_ms: number;
  durability: "durable" | "buffered";
  index: boolean;
  key_bytes_max: number | null;
  throughput: number | null;
  shard_bytes_max: number;
  fanout_max?: number | null;
  events: number;
  bytes: number;
  lag?: number;
  groups?: number;
  warnings?: Warning[];
  partitions?: Partition[];
}

export interface DetailedHub extends Hub {
  partitions: Partition[];
  hot_keys: RankedKey[];
}

export interface RankedKey extends Keyed {
  partition: number;
  share: number;
  rate: number;
  bytes: number | null;
  events: number | null;
  class: string;
  copies: number;
  store_reads: number;
  fanout: number | null;
  advice?: string;
}

export interface KeyDetail extends RankedKey {
  shard: number;
  partitions: number[];
  bytes_max: number;
  limit_enforced: boolean;
  read_rate: number;
}

export interface Bodied {
  body?: string | null;
  body_base64?: string;
}

export interface HubEvent extends Keyed, Bodied {
  partition: number;
  sequence: number;
  enqueued: string;
  sort_key?: string | null;
  sort_key_base64?: string;
  properties: Record<string, string>;
  properties_base64?: Record<string, string>;
  deleted?: boolean;
}

export interface Post extends Bodied {
  id: number;
  author: string;
  enqueued: string;
  mode: string;
}

export type GroupSource = "native" | "kafka" | "blob" | "delivered" | "none";

export interface GroupSummary {
  name: string;
  source: GroupSource;
  members: number;
  lag: number;
}

export interface GroupPartition {
  partition: number;
  checkpoint: number | null;
  delivered: number | null;
  next: number;
  lag: number;
  owner: string | null;
}

export interface Member {
  id: string;
  client: string;
}

export interface Group {
  source: GroupSource;
  members: Member[];
  partitions: GroupPartition[];
}

export interface Move {
  partition: number;
  previous: number | null;
  checkpoint: number;
}
