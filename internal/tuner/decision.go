package tuner

// Knob names a VM (App is empty) or a parameter.
type Knob struct {
	App  string `json:"app,omitempty"`
	Name string `json:"name"`
}

// Decision is the answer to one observation.
type Decision struct {
	// Config is what to run next. It covers every VM and parameter, and keeps every safety rule.
	Config Config
	// Recommended is the best configuration known, were restarts free. It holds no exploration.
	Recommended Config
	// Reasons has a line for each knob that differs from the observation in Config or, failing that,
	// in Recommended. A line gives the measurements behind the change, but not the knob's values.
	Reasons map[Knob]string
	// Replicas has the number of machines of each VM with Scaling. Sizes are to be applied before counts.
	Replicas map[string]Count
	// Evidence cites the history behind each VM's recommended size, even where that is its present one.
	Evidence map[string]string
	// Waits says, for a VM that might be smaller or is outside its bounds, what that waits for and until when.
	Waits map[string]string
	// Cached marks the VMs whose memory is full in good times too, so that its use says nothing of the need.
	Cached map[string]bool
	// Apps reports on every application.
	Apps map[string]AppReport
}

// Count is the number of machines that a VM is to have.
type Count struct {
	// Count includes the machines that are booting. If the observation is passive or scaling is frozen, it is a
	// recommendation.
	Count   int64
	Changed bool
	// Reason explains a change, or why one that is called for is not made.
	Reason string
}

// Verdict is how an application fared in one interval.
type Verdict string

// The verdicts.
const (
	Met     Verdict = "Met"
	Missed  Verdict = "Missed"
	Idle    Verdict = "Idle"
	Unknown Verdict = "Unknown"
)

// AppReport is the tuner's view of one application.
type AppReport struct {
	Verdict Verdict `json:"verdict"`
	// Summary says in one line what the tuner is doing for the application, or why it holds.
	Summary string `json:"summary"`
	// Settled means that the search has come to rest.
	Settled bool `json:"settled,omitempty"`
	// Undoing means that the last change hurt, and that this decision takes it back.
	Undoing bool `json:"undoing,omitempty"`
	// Elsewhere means that the SLO is missed for a cause that no size or value seems to cure.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// ShortOf names the pool that cannot give the application what its SLO needs.
	ShortOf  string    `json:"shortOf,omitempty"`
	Forecast *Forecast `json:"forecast,omitempty"`
}

// Forecast is the prediction for App.Lead intervals ahead.
type Forecast struct {
	Load         float64 `json:"load"`
	ResponseTime float64 `json:"responseTime"`
	// Error and NaiveError are recent relative errors in load: the forecast's, and that of assuming no change.
	Error      float64 `json:"error"`
	NaiveError float64 `json:"naiveError"`
	Trusted    bool    `json:"trusted"`
}
