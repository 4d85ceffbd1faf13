# Known settings. Whatever a parameter sets by hand wins over these.
#
#   type, unit, step, memoryPerUnit, maxShrinkPercent, needsRestart   as in a parameter
#   least         the lowest min that is accepted
#   granularity   what the server rounds to; min and step must be multiples of it
#   threshold     more of it may do nothing until there is enough, and then save much
#   workers       it counts the requests that can be served at once
#   notation      as in a parameter's configMap
#   mbean         the setting on the tomcat and jolokia routes; without a name it is discovered
#   variables     the setting on the mysql, postgresql and redis routes
#   files         its place in each format; the first that suits the key's notation counts. The one with a key is
#                 used in CoTuner's own ConfigMap, and a Regex is used in a key of no known extension.

tomcat/maxThreads:
  type: Integer
  least: 1
  workers: true
  # The part of a thread's stack and buffers that a request really touches.
  memoryPerUnit: 256Ki
  maxShrinkPercent: 50
  mbean: {attribute: maxThreads}
  files:
    - {format: Properties, notation: Spring, path: server.tomcat.threads.max}
    - {format: Properties, path: maxThreads, key: tuned.properties}
    # No path for server.xml, where the only Connector with this attribute may be the manager's.
    - {format: YAML, path: server.tomcat.threads.max}

tomcat/sessionTimeout:
  type: Duration
  unit: m
  least: 1m
  mbean: {attribute: sessionTimeout}
  files:
    - {format: Properties, notation: Spring, path: server.servlet.session.timeout}
    - {format: YAML, path: server.servlet.session.timeout}
    - {format: Properties, path: sessionTimeout, key: tuned.properties}
    - {format: XML, path: /web-app/session-config/session-timeout}

mysql/key_buffer_size:
  notation: MySQL
  type: Bytes
  least: 1Mi
  granularity: 1Mi
  memoryPerUnit: 1
  variables: [key_buffer_size]
  files:
    - {format: INI, section: mysqld, path: key_buffer_size, key: tuned.cnf}

mysql/max_heap_table_size:
  notation: MySQL
  type: Bytes
  least: 1Mi
  granularity: 1Mi
  # The limit is for each table. This allows for four full ones at a time.
  memoryPerUnit: 4
  variables: [max_heap_table_size, tmp_table_size]
  files:
    - {format: INI, section: mysqld, path: max_heap_table_size, alsoPaths: [tmp_table_size], key: tuned.cnf}

mysql/innodb_buffer_pool_size:
  notation: MySQL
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
  notation: MySQL
  type: Integer
  least: 10
  memoryPerUnit: 512Ki
  variables: [max_connections]
  files:
    - {format: INI, section: mysqld, path: max_connections, key: tuned.cnf}

jvm/heap:
  notation: JVM
  type: Bytes
  least: 16Mi
  granularity: 2Mi
  memoryPerUnit: 1.1
  needsRestart: true
  files:
    - {format: Regex, path: '-Xmx([0-9]+[kKmMgG]?)'}

postgresql/shared_buffers:
  notation: PostgreSQL
  type: Bytes
  least: 16Mi
  granularity: 1Mi
  # The buffers' descriptors and the WAL buffers grow with it.
  memoryPerUnit: 1.1
  needsRestart: true
  variables: [shared_buffers]
  files:
    - {format: INI, path: shared_buffers, key: tuned.postgresql.conf}

postgresql/work_mem:
  notation: PostgreSQL
  type: Bytes
  least: 64Ki
  granularity: 64Ki
  # The limit is for each sort, and a hash may take twice as much. This allows for sixteen full hashes at a time.
  memoryPerUnit: 32
  # A sort that does not fit goes to disk whole.
  threshold: true
  variables: [work_mem]
  files:
    - {format: INI, path: work_mem, key: tuned.postgresql.conf}

postgresql/effective_cache_size:
  notation: PostgreSQL
  type: Bytes
  least: 1Mi
  granularity: 1Mi
  variables: [effective_cache_size]
  files:
    - {format: INI, path: effective_cache_size, key: tuned.postgresql.conf}

postgresql/max_wal_size:
  notation: PostgreSQL
  type: Bytes
  # The server does not start with less than two segments of 16Mi.
  least: 32Mi
  granularity: 16Mi
  variables: [max_wal_size]
  files:
    - {format: INI, path: max_wal_size, key: tuned.postgresql.conf}

redis/maxmemory:
  notation: Redis
  type: Bytes
  # Zero would mean no limit, and an empty server needs a few MiB.
  least: 16Mi
  granularity: 1Mi
  # A snapshot forks the server, and writes can then copy every page.
  memoryPerUnit: 2
  maxShrinkPercent: 10
  variables: [maxmemory]
  files:
    - {format: Directive, path: maxmemory, key: tuned.redis.conf}

spring/maxThreads:
  notation: Spring
  type: Integer
  least: 1
  workers: true
  memoryPerUnit: 256Ki
  maxShrinkPercent: 50
  mbean: {attribute: maxThreads}
  files:
    - {format: Properties, path: server.tomcat.threads.max, key: tuned.spring.properties}
    - {format: YAML, path: server.tomcat.threads.max}

spring/maximumPoolSize:
  notation: Spring
  type: Integer
  least: 1
  workers: true
  # A driver's buffers and cached statements. The database's own share is in another VM.
  memoryPerUnit: 1Mi
  maxShrinkPercent: 50
  files:
    - {format: Properties, path: spring.datasource.hikari.maximum-pool-size, key: tuned.spring.properties}
    - {format: YAML, path: spring.datasource.hikari.maximum-pool-size}

php-fpm/max_children:
  notation: PHP
  type: Integer
  least: 1
  workers: true
  # PHP's default memory_limit.
  memoryPerUnit: 128Mi
  files:
    - {format: INI, path: pm.max_children}
