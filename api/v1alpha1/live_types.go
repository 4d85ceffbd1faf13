package v1alpha1

// CredentialsLabel must be "true" on a Secret before a live route may use it.
const CredentialsLabel = "cotuner.io/credentials"

// LiveRoute is how a value is set on a running server and read back.
// +kubebuilder:validation:XValidation:rule="[has(self.tomcat), has(self.jolokia), has(self.mysql), has(self.postgresql), has(self.redis), has(self.http)].filter(set, set).size() == 1",message="set exactly one of tomcat, jolokia, mysql, postgresql, redis and http"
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

	// PostgreSQL is a PostgreSQL server. It is changed by ALTER SYSTEM, which wins over the ConfigMap.
	// +optional
	PostgreSQL *PostgreSQLServer `json:"postgresql,omitempty"`

	// Redis is a Redis or Valkey server.
	// +optional
	Redis *Server `json:"redis,omitempty"`

	// HTTP is a hook that answers GET with the value and takes a new one by PUT.
	// +optional
	HTTP *HTTPServer `json:"http,omitempty"`

	// MBean is the setting behind the tomcat and jolokia routes.
	// +optional
	MBean *MBean `json:"mbean,omitempty"`

	// Variables are the settings that the mysql, postgresql or redis route sets, all to the same value.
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

	// Port defaults to 3306 for mysql, 5432 for postgresql, 6379 for redis and 8778 for jolokia.
	// The other routes need it.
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
	// Without it, the mysql route also takes a certificate that has no names, if ca.crt has signed it.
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

// PostgreSQLServer is a PostgreSQL server.
type PostgreSQLServer struct {
	Server `json:",inline"`

	// Database is where the account connects and has its grants. It defaults to postgres.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[^\x00-\x1f]+$`
	// +optional
	Database string `json:"database,omitempty"`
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
