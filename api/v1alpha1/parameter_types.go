package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ValueType is the kind of value that a parameter takes.
// +kubebuilder:validation:Enum=Integer;Decimal;Bytes;Duration;Choice
type ValueType string

// The value types.
const (
	TypeInteger  ValueType = "Integer"
	TypeDecimal  ValueType = "Decimal"
	TypeBytes    ValueType = "Bytes"
	TypeDuration ValueType = "Duration"
	TypeChoice   ValueType = "Choice"
)

// FileFormat is how a value is found in a ConfigMap key.
// +kubebuilder:validation:Enum=Value;Properties;INI;XML;YAML;Regex
type FileFormat string

// The file formats.
const (
	FormatValue      FileFormat = "Value"
	FormatProperties FileFormat = "Properties"
	FormatINI        FileFormat = "INI"
	FormatXML        FileFormat = "XML"
	FormatYAML       FileFormat = "YAML"
	FormatRegex      FileFormat = "Regex"
)

// Notation is the server whose rules a file follows.
// +kubebuilder:validation:Enum=PostgreSQL;Redis;MySQL;JVM;Spring;Nginx;PHP
type Notation string

// MissingPolicy says what to do when a file lacks a setting.
// +kubebuilder:validation:Enum=Fail;Add
type MissingPolicy string

// The policies for a missing setting.
const (
	MissingFail MissingPolicy = "Fail"
	MissingAdd  MissingPolicy = "Add"
)

// Parameter is one application setting. A preset fills in the fields that are left out.
//
// A new value takes effect through the live route if there is one. Otherwise, with an effectiveValue query,
// the application is expected to reload its file. With neither, or with needsRestart, the VM is restarted.
// +kubebuilder:validation:XValidation:rule="has(self.name) || has(self.preset)",message="set name or preset"
// +kubebuilder:validation:XValidation:rule="has(self.choices) ? !has(self.min) && !has(self.max) && !has(self.step) : has(self.min) && has(self.max)",message="set both min and max, or choices alone"
type Parameter struct {
	// Name defaults to the last part of the preset's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
	// +optional
	Name string `json:"name,omitempty"`

	// Preset names a known setting, such as tomcat/maxThreads.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Preset string `json:"preset,omitempty"`

	// VM names the VM that the server runs on.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	VM string `json:"vm,omitempty"`

	// Type defaults to Choice if there are choices, to Decimal if a bound has a point, and otherwise to Integer.
	// +optional
	Type ValueType `json:"type,omitempty"`

	// Unit is what a bare number means in the file, on the live route and in effectiveValue.
	// It defaults to B for Bytes and s for Duration. In the file, a notation that knows the setting wins.
	// The postgresql and redis routes know their settings' units.
	// +kubebuilder:validation:Enum=B;Ki;Mi;Gi;ms;s;m;h
	// +optional
	Unit string `json:"unit,omitempty"`

	// Min is the least value, such as 50, "1.5", 128Mi or 10m. A decimal needs its quotes.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0 && self <= 2147483647",message="must not be negative; put a number above 2147483647 in quotes"
	// +kubebuilder:validation:MaxLength=32
	// +optional
	Min *intstr.IntOrString `json:"min,omitempty"`

	// Max is the greatest value.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0 && self <= 2147483647",message="must not be negative; put a number above 2147483647 in quotes"
	// +kubebuilder:validation:MaxLength=32
	// +optional
	Max *intstr.IntOrString `json:"max,omitempty"`

	// Step is the distance between the values that are tried.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0 && self <= 2147483647",message="must not be negative; put a number above 2147483647 in quotes"
	// +kubebuilder:validation:MaxLength=32
	// +optional
	Step *intstr.IntOrString `json:"step,omitempty"`

	// Choices are the values of a Choice parameter.
	// +listType=set
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	// +optional
	Choices []string `json:"choices,omitempty"`

	// MemoryPerUnit is the memory that one unit of the value consumes: 1 for a cache sized in bytes,
	// or 1Mi for a thread. CoTuner keeps that much inside the VM at every moment.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
	// +kubebuilder:validation:MaxLength=16
	// +optional
	MemoryPerUnit *resource.Quantity `json:"memoryPerUnit,omitempty"`

	// MaxShrinkPercent bounds one decrease. It defaults to 25 for a parameter that consumes memory.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxShrinkPercent int32 `json:"maxShrinkPercent,omitempty"`

	// NeedsRestart marks a setting that is read only at start. It changes in the restart window,
	// and only with configMap.readAtStart.
	// +optional
	NeedsRestart *bool `json:"needsRestart,omitempty"`

	// ConfigMap is where the value is kept for the next start. It defaults to a ConfigMap named
	// after the AppTuning with the suffix -tuned, which CoTuner creates.
	// +optional
	ConfigMap *ConfigMapTarget `json:"configMap,omitempty"`

	// Live is how the running server is changed and read back.
	// +optional
	Live *LiveRoute `json:"live,omitempty"`

	// EffectiveValue is PromQL for the value in effect, for a parameter with no live route.
	// It runs once for each machine, with $vm and $namespace filled in.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	EffectiveValue string `json:"effectiveValue,omitempty"`
}

// ConfigMapTarget locates a value in a ConfigMap of the same namespace.
// +kubebuilder:validation:XValidation:rule="has(self.name) == has(self.key)",message="set name and key together"
type ConfigMapTarget struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Name string `json:"name,omitempty"`

	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Key string `json:"key,omitempty"`

	// Format defaults by the key's extension (.properties, .cnf, .ini, .xml, .yaml, .yml, .json), then by
	// the notation, and otherwise to Value: the whole key is the value.
	// +optional
	Format FileFormat `json:"format,omitempty"`

	// Notation says how the server spells values. It defaults by the preset, a well-known key such as
	// postgresql.conf, or a well-known path.
	// +optional
	Notation Notation `json:"notation,omitempty"`

	// Path finds the value: a key for Properties and INI, an element or attribute path for XML,
	// a dotted path for YAML, or an expression with one capture for Regex.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Path string `json:"path,omitempty"`

	// AlsoPaths are further settings in the same file that get the same value.
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:MaxLength=512
	// +optional
	AlsoPaths []string `json:"alsoPaths,omitempty"`

	// Section is the group of an INI file, by default mysqld in a .cnf key, a block of nginx,
	// or the number of a YAML document.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Section string `json:"section,omitempty"`

	// IfMissing Add writes a setting that the file lacks. It defaults to Fail in a ConfigMap of yours.
	// +optional
	IfMissing MissingPolicy `json:"ifMissing,omitempty"`

	// IgnoredByGitOps confirms that Flux, Argo CD or Helm has been told to leave the key alone.
	// Until then CoTuner only recommends for a key that one of them manages.
	// +optional
	IgnoredByGitOps bool `json:"ignoredByGitOps,omitempty"`

	// ReadAtStart declares that the guest reads this ConfigMap when the server starts. Without it,
	// the VM keeps enough memory for the value that the server had before it was tuned.
	// +optional
	ReadAtStart bool `json:"readAtStart,omitempty"`
}
