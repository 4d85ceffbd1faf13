package live

import (
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
)

func TestValidateNamesWhatIsMissing(t *testing.T) {
	server, database := httpServerAt(8081, ""), &v1alpha1.MySQLServer{}
	for _, test := range []struct {
		spec v1alpha1.LiveRoute
		want string
	}{
		{v1alpha1.LiveRoute{}, "exactly one"},
		{v1alpha1.LiveRoute{Tomcat: server, MySQL: database}, "exactly one"},
		{v1alpha1.LiveRoute{Tomcat: httpServerAt(0, "")}, "live.tomcat.port"},
		{v1alpha1.LiveRoute{Tomcat: server}, "live.mbean.attribute"},
		{v1alpha1.LiveRoute{Jolokia: server, MBean: &v1alpha1.MBean{Attribute: "size"}}, "set live.mbean.name"},
		{
			v1alpha1.LiveRoute{Jolokia: server, MBean: &v1alpha1.MBean{Name: "cache", Attribute: "size"}},
			"domain:key=value",
		},
		{v1alpha1.LiveRoute{HTTP: server}, "live.http.path"},
		{v1alpha1.LiveRoute{PostgreSQL: &v1alpha1.PostgreSQLServer{}}, "a postgresql preset"},
		{v1alpha1.LiveRoute{Redis: &server.Server}, "a redis preset"},
		{v1alpha1.LiveRoute{Redis: &server.Server, Variables: []string{"maxmemory-policy"}}, "sets only maxmemory"},
		{v1alpha1.LiveRoute{MySQL: database}, "live.variables"},
		{v1alpha1.LiveRoute{MySQL: database, Variables: []string{"a` = 1, `b"}}, "not a variable's name"},
		{
			v1alpha1.LiveRoute{MySQL: &v1alpha1.MySQLServer{Procedure: "set_global"}, Variables: []string{"a"}},
			"schema.name",
		},
	} {
		wantError(t, validate(test.spec), nil, test.want)
	}
}

func TestDefaultPorts(t *testing.T) {
	routes := everyRoute(0)
	for name, want := range map[string]int32{
		"mysql": 3306, "postgresql": 5432, "redis": 6379, "jolokia": 8778, "tomcat": 0,
	} {
		if got := ServerOf(routes[name]).Port; got != want {
			t.Errorf("%s defaults to port %d, want %d", name, got, want)
		}
	}
}

func TestRouteChecksItsArguments(t *testing.T) {
	spec := everyRoute(3306)["mysql"]
	spec.MySQL.TLS = &v1alpha1.TLS{}
	_, err := Connector{}.Route(spec, "db/path", login)
	wantError(t, err, nil, "DNS name")
	_, err = Connector{}.Route(spec, "db", Credentials{})
	wantError(t, err, nil, "secretRef")
	_, err = Connector{}.Route(spec, "db", Credentials{Username: "cotuner", CA: []byte("text")})
	wantError(t, err, nil, "no PEM certificate")
}
