package v1alpha1

// StateLabel marks the ConfigMaps that hold CoTuner's learned state.
const StateLabel = "cotuner.io/state"

// TunableLabel must be "true" on a ConfigMap before a tenant's policy may read or write it.
const TunableLabel = "cotuner.io/tunable"
