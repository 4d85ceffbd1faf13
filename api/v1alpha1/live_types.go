package v1alpha1

// CredentialsLabel must be "true" on a Secret before a live route may use it.
const CredentialsLabel = "cotuner.io/credentials"

// LiveRoute is how a value is set on a running server and read back.
// +kubebuilder:validation:XValidation:rule="[has(self.tomcat), has(self.jolokia), has(self.mysql), has(self.http)].filter(set, set).size() == 1",message="set exactly one of tomcat, jolokia, mysql and http"
type LiveRoute struct {
	// Tomcat is the manager application's JMX proxy. Give it a Connector of its own.
	// +optional
	Tomcat *HTTPServer `json:"tomcat,omitempty"`

	// Jolokia is a Jolokia agent.
	// +optional
	Jolokia *HTTPServer `json:"jolokia,omitempty"`

	// MySQL is a MySQL or MariaDB server.
	// +optional
	MySQL *MySQLServer `json:"mysql,omitempty"`

	// HTTP is a hook that answers GET with the value and takes a new one by PUT.
	// +optional
	HTTP *HTTPServer `json:"http,omitempty"`

	// MBean is the setting behind the tomcat and jolokia routes.
	// +optional
	MBean *MBean `json:"mbean,omitempty"`

	// Variables are the global variables that the mysql route sets, all to the same value.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z][-A-Za-z0-9_]*$`
	// +optional
	Variables []string `json:"variables,omitempty"`
}

// Server says where a server listens and how to log in.
type Server struct {
	// Host defaults to the VM's own address. It cannot be set for a pool.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9.:]+$`
	// +optional
	Host string `json:"host,omitempty"`

	// Port defaults to 3306 for mysql and 8778 for jolokia. The other routes need it.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// SecretRef names a Secret with username and password, or token, and optionally ca.crt.
	// It must carry the label cotuner.io/credentials: "true".
	// +optional
	SecretRef *LocalRef `json:"secretRef,omitempty"`

	// TLS, if present, encrypts the connection and verifies the server.
	// +optional
	TLS *TLS `json:"tls,omitempty"`
}

// TLS configures an encrypted connection.
type TLS struct {
	// ServerName is the name in the server's certificate, if it is not the host.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

// HTTPServer is a server that is reached over HTTP.
type HTTPServer struct {
	Server `json:",inline"`

	// Path defaults to /manager/jmxproxy/ for tomcat and /jolokia/ for jolokia. The http route needs it.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^/[-A-Za-z0-9._~/]*$`
	// +optional
	Path string `json:"path,omitempty"`
}

// MySQLServer is a MySQL or MariaDB server.
type MySQLServer struct {
	Server `json:",inline"`

	// Procedure is a schema.name to call with (variable, value) in place of SET GLOBAL,
	// so that the account needs only EXECUTE.
	// +kubebuilder:validation:MaxLength=129
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*[.][A-Za-z_][A-Za-z0-9_]*$`
	// +optional
	Procedure string `json:"procedure,omitempty"`
}

// MBean is a JMX attribute.
type MBean struct {
	// Name is an object name, or a pattern whose matches all get the same value. It may be left out for
	// Tomcat's maxThreads and sessionTimeout, whose MBeans are discovered.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Name string `json:"name,omitempty"`

	// Attribute is case-sensitive.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Attribute string `json:"attribute,omitempty"`
}
