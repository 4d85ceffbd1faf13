# How each server spells its values.
#
#   keys       names of ConfigMap keys, in lower case, that select the notation
#   paths      a pattern for the paths that select it in a key of any other name
#   format     that of a key whose extension shows none
#   fractions  a number with a unit may have a fraction, and is rounded to the next smaller unit
#   octal      a leading zero makes a number octal, so it is refused
#   automatic  a word that leaves the number to the server
#   mixed      its files also hold applications' own settings. A suffix that is not among the units is then kept
#   Bytes, Duration
#     units     each suffix and what it stands for. The first that fits is written
#     anyCase   suffixes match in any case
#     trailer   a pattern for what may follow a suffix, and is ignored
#     iso       ISO 8601 is read too
#     bare      what a bare number usually counts, unless the policy sets unit
#     settings  by what a bare number counts, the settings that are known to take a suffix
#     plain     the same for those that are known to take none
#     always    every setting takes a suffix
#
# The syntax around a value, and which of two equal keys counts, is in the package configfile.

- name: PostgreSQL
  keys: ['*postgresql*.conf']
  paths: '\b(shared_buffers|\w*work_mem|effective_cache_size|m(ax|in)_wal_size|wal_buffers|checkpoint_timeout)\b'
  format: INI
  fractions: true
  octal: true
  Bytes:
    units: [[TB, 1Ti], [GB, 1Gi], [MB, 1Mi], [kB, 1Ki], [B, '1']]
    always: true
    settings:
      '1': [log_parameter_max_length, log_parameter_max_length_on_error, track_activity_query_size,
        wal_decode_buffer_size]
      1Ki: [autovacuum_work_mem, gin_pending_list_limit, huge_page_size, log_rotation_size, log_temp_files,
        logical_decoding_work_mem, maintenance_work_mem, max_stack_depth, temp_file_limit, wal_skip_threshold, work_mem]
      8Ki: [backend_flush_after, bgwriter_flush_after, checkpoint_flush_after, effective_cache_size,
        min_parallel_index_scan_size, min_parallel_table_scan_size, shared_buffers, temp_buffers, wal_buffers,
        wal_writer_flush_after]
      1Mi: [max_slot_wal_keep_size, max_wal_size, min_dynamic_shared_memory, min_wal_size, wal_keep_size]
  Duration:
    units: [[d, 24h], [h, 1h], [min, 1m], [s, 1s], [ms, 1ms]]
    always: true
    settings:
      1ms: [autovacuum_vacuum_cost_delay, bgwriter_delay, client_connection_check_interval, deadlock_timeout,
        idle_in_transaction_session_timeout, idle_session_timeout, lock_timeout, log_autovacuum_min_duration,
        log_min_duration_sample, log_min_duration_statement, log_startup_progress_interval, max_standby_archive_delay,
        max_standby_streaming_delay, recovery_min_apply_delay, statement_timeout, tcp_user_timeout, vacuum_cost_delay,
        wal_receiver_timeout, wal_retrieve_retry_interval, wal_sender_timeout, wal_writer_delay]
      1s: [archive_timeout, authentication_timeout, autovacuum_naptime, checkpoint_timeout, checkpoint_warning,
        tcp_keepalives_idle, tcp_keepalives_interval, wal_receiver_status_interval]
      1m: [log_rotation_age]

- name: Redis
  keys: ['*redis*.conf', '*valkey*.conf']
  paths: '\bmaxmemory\b'
  format: Directive
  Bytes:
    units: [[gb, 1Gi], [g, 1G], [mb, 1Mi], [m, 1M], [kb, 1Ki], [k, 1k], [b, '1']]
    anyCase: true
    bare: '1'
    settings: {'1': [maxmemory]}
  Duration:
    plain:
      1s: [repl-backlog-ttl, repl-timeout, tcp-keepalive, timeout]
      1ms: [busy-reply-threshold, cluster-node-timeout, latency-monitor-threshold, lua-time-limit]

# Some durations count seconds, and others milliseconds or microseconds.
- name: MySQL
  keys: ['*.cnf', my.ini]
  paths: '\binnodb[_-]'
  Bytes:
    units: [[T, 1Ti], [G, 1Gi], [M, 1Mi], [K, 1Ki]]
    anyCase: true
    trailer: 'i?b?'
    bare: '1'

- name: JVM
  keys: ['jvm*.options', '*.vmoptions', jvm.config]
  paths: '-Xm[snx]|-Xss|-XX:'
  Bytes:
    units: [[t, 1Ti], [g, 1Gi], [m, 1Mi], [k, 1Ki]]
    anyCase: true
    bare: '1'

# A setting may be bound to a plain number, which takes no suffix, or have a unit of its own.
- name: Spring
  keys: ['application*.properties', 'application*.yaml', 'application*.yml', '*spring*.properties', '*spring*.yaml',
    '*spring*.yml']
  paths: '^(spring|server[._](tomcat|servlet))[._]'
  mixed: true
  Bytes:
    units: [[TB, 1Ti], [GB, 1Gi], [MB, 1Mi], [KB, 1Ki], [B, '1']]
  Duration:
    units: [[d, 24h], [h, 1h], [m, 1m], [s, 1s], [ms, 1ms]]
    anyCase: true
    iso: true
    settings:
      1s: [server.servlet.session.timeout, spring.session.timeout]
      1ms: [server.tomcat.connection-timeout, server.tomcat.keep-alive-timeout]
    plain:
      1ms: [spring.datasource.hikari.connection-timeout, spring.datasource.hikari.idle-timeout,
        spring.datasource.hikari.keepalive-time, spring.datasource.hikari.max-lifetime,
        spring.datasource.hikari.validation-timeout]

- name: Nginx
  keys: ['*nginx*.conf']
  paths: '\bworker_(processes|connections)\b'
  format: Directive
  automatic: auto
  Bytes:
    units: [[g, 1Gi], [m, 1Mi], [k, 1Ki]]
    anyCase: true
    bare: '1'
  Duration:
    units: [[w, 168h], [d, 24h], [h, 1h], [m, 1m], [s, 1s], [ms, 1ms]]
    bare: 1s

- name: PHP
  keys: ['*fpm*.conf', www.conf, 'php*.ini']
  paths: '^pm\.'
  format: INI
  octal: true
  Bytes:
    units: [[G, 1Gi], [M, 1Mi], [K, 1Ki]]
    anyCase: true
    bare: '1'
    plain: {1Mi: [opcache.interned_strings_buffer, opcache.memory_consumption]}
  Duration:
    units: [[d, 24h], [h, 1h], [m, 1m], [s, 1s]]
    bare: 1s
