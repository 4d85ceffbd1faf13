package v1alpha1

// The condition types of VMCluster and AppTuning.
const (
	// ConditionReady means accepted and operating. Tuning never ends, so it does not wait for the SLO.
	ConditionReady = "Ready"
	// ConditionStalled is present while only an edit can help.
	ConditionStalled = "Stalled"
	// ConditionSLOMet is about the last measured window.
	ConditionSLOMet = "SLOMet"
	// ConditionMetricsAvailable is false while a query gives no usable number.
	ConditionMetricsAvailable = "MetricsAvailable"
	// ConditionTunable is false while some VM or parameter cannot be changed as its bounds allow.
	ConditionTunable = "Tunable"
	// ConditionPlaced is true while placement has no move to make. It is absent without spec.placement.
	ConditionPlaced = "Placed"
	// ConditionSettled is true while the search is at rest.
	ConditionSettled = "Settled"
)
