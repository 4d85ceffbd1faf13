package v1alpha1

// StateLabel marks the ConfigMaps that hold CoTuner's learned state.
const StateLabel = "cotuner.io/state"
