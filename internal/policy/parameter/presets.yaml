# Known settings. Whatever a parameter sets by hand wins over these.
#
#   type, unit, step, memoryPerUnit, maxShrinkPercent, needsRestart   as in a parameter
#   least         the lowest min that is accepted
#   granularity   what the server rounds to; min and step must be multiples of it
#   notBelow      another setting in the same file, by name and pattern, that the value must not go below
#   mbean         the setting on the tomcat and jolokia routes; without a name it is discovered
#   variables     the setting on the mysql route
#   files         its place in each format. The one with a key is used in CoTuner's own ConfigMap,
#                 and a Regex is used in a key of no known extension.

tomcat/maxThreads:
  type: Integer
  least: 1
  # The part of a thread's stack and buffers that a request really touches.
  memoryPerUnit: 256Ki
  maxShrinkPercent: 50
  mbean: {attribute: maxThreads}
  files:
    - {format: Properties, path: maxThreads, key: tuned.properties}
    # No path for server.xml, where the only Connector with this attribute may be the manager's.
    - {format: YAML, path: server.tomcat.threads.max}

tomcat/sessionTimeout:
  type: Duration
  unit: m
  least: 1m
  mbean: {attribute: sessionTimeout}
  files:
    - {format: Properties, path: sessionTimeout, key: tuned.properties}
    - {format: XML, path: /web-app/session-config/session-timeout}

mysql/key_buffer_size:
  type: Bytes
  least: 1Mi
  granularity: 1Mi
  memoryPerUnit: 1
  variables: [key_buffer_size]
  files:
    - {format: INI, section: mysqld, path: key_buffer_size, key: tuned.cnf}

mysql/max_heap_table_size:
  type: Bytes
  least: 1Mi
  granularity: 1Mi
  # The limit is for each table. This allows for four full ones at a time.
  memoryPerUnit: 4
  variables: [max_heap_table_size, tmp_table_size]
  files:
    - {format: INI, section: mysqld, path: max_heap_table_size, alsoPaths: [tmp_table_size], key: tuned.cnf}

mysql/innodb_buffer_pool_size:
  type: Bytes
  # A smaller pool leaves InnoDB's lock table too little room while it shrinks.
  least: 64Mi
  # MySQL resizes in chunks of this size. MariaDB takes any step.
  step: 128Mi
  granularity: 1Mi
  memoryPerUnit: 1.1
  variables: [innodb_buffer_pool_size]
  files:
    - {format: INI, section: mysqld, path: innodb_buffer_pool_size, key: tuned.cnf}

mysql/max_connections:
  type: Integer
  least: 10
  memoryPerUnit: 512Ki
  variables: [max_connections]
  files:
    - {format: INI, section: mysqld, path: max_connections, key: tuned.cnf}

jvm/heap:
  type: Bytes
  least: 16Mi
  granularity: 2Mi
  memoryPerUnit: 1.1
  needsRestart: true
  # A JVM does not start with -Xmx below -Xms.
  notBelow: {name: -Xms, pattern: '-Xms([0-9]+[kKmMgG]?)'}
  files:
    - {format: Regex, path: '-Xmx([0-9]+[kKmMgG]?)'}
