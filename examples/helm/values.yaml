# The first install gets these values. Afterwards the live ones win, unless keepTuned is false.
keepTuned: true
sockets: 1
memory: 1Gi
settings: |
  maxThreads=50
