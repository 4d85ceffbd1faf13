# Settings that depend on others in the same file. The rules hold with or without a preset.
#
#   formats, setting   the formats, and a pattern for the paths, that an entry is for
#   preset             a preset that it is for in any format, and at any path
#   ofJVM              the others are flags of the same JVM, in a script that may start several
#   related            the other settings. An XML path is one attribute of the same element, and no path means the
#                      setting itself
#     name             what messages call it, if not its path
#     format           if it is not the setting's
#     role             Capped: it is lowered to the value whenever it would be above it
#                      Pinned: the same, and if it equals the value it also rises with it
#                      Floor: the parameter's min must not be below it, or below its default
#                      Forbidden: it must be absent, or not match text
#                      Required: it must be present, and match text
#     unlessLive       a route that sets the value asks the server, which knows better than one file. A hook does not
#     unlessSet        the rule holds only while the file lacks the related setting with this path
#     ifAdding         the rule holds only while the file lacks the setting itself
#     otherwise        what is wrong, and what to do

- formats: [Regex]
  setting: '-Xmx'
  ofJVM: true
  related:
    - {role: Pinned, name: -Xms, path: '-Xms(\S[^\s"''<,;)\]}`\\]*)'}
    - {role: Pinned, name: '-XX:InitialHeapSize', path: '-XX:InitialHeapSize=(\S[^\s"''<,;)\]}`\\]*)'}
    - {role: Pinned, name: '-XX:MinHeapSize', path: '-XX:MinHeapSize=(\S[^\s"''<,;)\]}`\\]*)'}
    - {role: Pinned, name: '-XX:SoftMaxHeapSize', path: '-XX:SoftMaxHeapSize=(\S[^\s"''<,;)\]}`\\]*)'}
    - {role: Floor, name: 'the young generation', path: '(?:-Xmn|-XX:NewSize=)(\S[^\s"''<,;)\]}`\\]*)'}
    - role: Forbidden
      name: '-XX:MaxHeapSize'
      path: '-XX:MaxHeapSize(=)'
      otherwise: sets the heap too; remove it
    - role: Forbidden
      name: -Xmx
      path: '-Xmx[0-9]+([tT$])'
      otherwise: must be a plain number of k, m or g

- formats: [INI]
  setting: '^pm\.max_children$'
  related:
    - {role: Capped, path: pm.max_spare_servers}
    - {role: Capped, path: pm.min_spare_servers}
    - {role: Capped, path: pm.start_servers}
    - role: Required
      path: pm
      otherwise: is not in this file, so spare servers that must follow may be in another; tune the pool's own file
    - role: Forbidden
      path: pm
      text: '(?i)dynamic'
      unlessSet: pm.max_spare_servers
      otherwise: is dynamic, but the spare servers that must follow are set in another file; set them in this one

- formats: [XML]
  setting: 'Connector(\[.*\])?/@maxThreads$'
  related:
    - role: Forbidden
      path: executor
      otherwise: makes Tomcat ignore the Connector's maxThreads; set the path to //Executor/@maxThreads
    - role: Forbidden
      path: useVirtualThreads
      text: '(?i)true'
      otherwise: &virtual leaves no limit on threads to tune; remove the parameter

- formats: [XML]
  setting: 'Executor(\[.*\])?/@maxThreads$'
  related:
    - {role: Floor, path: minSpareThreads, default: 25, unlessLive: true}
    - {role: Forbidden, path: className, text: VirtualThread, otherwise: *virtual}

- formats: [Properties, YAML]
  setting: '^server\.tomcat\.threads\.max$'
  related:
    - {role: Forbidden, path: spring.threads.virtual.enabled, text: '(?i)true', otherwise: *virtual}
    - role: Forbidden
      path: server.tomcat.max-threads
      otherwise: is its name before Spring Boot 2.3; set the path to it, or remove it

- formats: [Properties]
  setting: '^(maxThreads|sessionTimeout)$'
  related:
    - role: Forbidden
      name: a setting of Spring Boot
      format: Regex
      path: '\A(?s:.*?)^[ \t]*(server\.(?:port|tomcat\.|servlet\.)|spring\.)'
      ifAdding: true
      otherwise: is in this file, and Spring Boot has other names than Tomcat; set configMap.notation to Spring

- formats: [Directive, Regex]
  preset: redis/maxmemory
  setting: '(^|[^.\w]|\\b)maxmemory([^-.\w]|$)'
  related:
    - role: Forbidden
      name: maxmemory
      text: '^0+[a-zA-Z]*$'
      otherwise: is 0, which means no limit; set one that holds today's data
    # The last one counts, in a file or on a command line. The default is noeviction.
    - role: Required
      name: maxmemory-policy
      format: Regex
      path: '\A(?s:.*)(?i:(?:^[ \t]*|--)maxmemory-policy)[ \t:]+["'']?([\w-]+)'
      text: '(?i)^allkeys-'
      unlessLive: true
      otherwise: >-
        is not one of allkeys-* in this file, so a lower limit could fail writes; tune only a cache, and set its policy
        here or add live.redis
