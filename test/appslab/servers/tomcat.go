package servers

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

const tomcatHome = "/usr/share/tomcat10"

//go:embed server.xml
var serverXML string

// The accounts of a Tomcat. They share one password.
const (
	// JMXUser has the role manager-jmx.
	JMXUser = "cotuner"
	// SpareJMXUser has it too, for tests that may lock an account.
	SpareJMXUser = "spare"
	// ScriptUser has only manager-script.
	ScriptUser = "deployer"
)

// Tomcat has one Connector for applications and another for the manager.
type Tomcat struct {
	server
	Port, AdminPort int32
	Password        string
	// Executor makes the applications' Connector use a shared Executor.
	Executor bool
}

// Webapp is an application of one Java source file, whose servlets are declared by annotation.
type Webapp struct {
	// Context is its path, or ROOT.
	Context, Source string
	// Libraries maps Debian packages to the jars that it needs from them.
	Libraries map[string]string
}

// Every application takes its session timeout from catalina.properties, so that web.xml never changes.
const webXML = `<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
  <session-config><session-timeout>${sessionTimeout:-30}</session-timeout></session-config>
  <login-config><auth-method>BASIC</auth-method></login-config>
</web-app>`

// NewTomcat sets up a Tomcat in dir.
func NewTomcat(ctx context.Context, dir string, apps ...Webapp) (*Tomcat, error) {
	const manager = "/usr/share/tomcat10-admin/manager"
	if err := errors.Join(need(tomcatHome+"/etc", "tomcat10"), need(manager, "tomcat10-admin")); err != nil {
		return nil, err
	}
	t := &Tomcat{server: server{Dir: dir}, Password: rand.Text()}
	err := errors.Join(
		reservePorts(&t.Port, &t.AdminPort),
		os.CopyFS(filepath.Join(dir, "conf"), os.DirFS(tomcatHome+"/etc")),
		writeFiles(dir, map[string]string{
			"conf/Catalina/localhost/manager.xml": `<Context docBase="` + manager + `" privileged="true"/>`,
			"conf/tomcat-users.xml": fmt.Sprintf(`<tomcat-users>
  <user username="%[2]s" password="%[1]s" roles="manager-jmx"/>
  <user username="%[3]s" password="%[1]s" roles="manager-jmx"/>
  <user username="%[4]s" password="%[1]s" roles="manager-script"/>
</tomcat-users>`, t.Password, JMXUser, SpareJMXUser, ScriptUser),
		}))
	for _, app := range apps {
		err = errors.Join(err, t.deploy(ctx, app))
	}
	return t, err
}

func (t *Tomcat) deploy(ctx context.Context, app Webapp) error {
	dir := filepath.Join(t.Dir, "webapps", app.Context, "WEB-INF")
	files := map[string]string{"web.xml": webXML, "App.java": app.Source}
	for debianPackage, jar := range app.Libraries {
		content, err := os.ReadFile(jar)
		if err != nil {
			return need(jar, debianPackage)
		}
		files["lib/"+filepath.Base(jar)] = string(content)
	}
	if err := errors.Join(need("/usr/bin/javac", "default-jdk-headless"), writeFiles(dir, files)); err != nil {
		return err
	}
	classPath := strings.Join(slices.AppendSeq([]string{tomcatHome + "/lib/*"}, maps.Values(app.Libraries)), ":")
	return run(ctx, "javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classPath, "-d",
		dir+"/classes", dir+"/App.java")
}

// Start runs Tomcat with properties added to catalina.properties, and waits until it answers.
func (t *Tomcat) Start(ctx context.Context, properties string, jvmOptions ...string) error {
	stock, err := os.ReadFile(tomcatHome + "/etc/catalina.properties")
	if err != nil {
		return err
	}
	var config strings.Builder
	if err := template.Must(template.New("").Parse(serverXML)).Execute(&config, t); err != nil {
		return err
	}
	err = writeFiles(t.Dir, map[string]string{
		"conf/server.xml": config.String(),
		// Scanning jars is most of the time that a start takes.
		"start.properties": string(stock) + "\ntomcat.util.scan.StandardJarScanFilter.jarsToSkip=*.jar\n" + properties,
	})
	if err != nil {
		return err
	}
	// With only the quick compiler, the cost of a request is steady within seconds of a start.
	java := []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"}
	return t.start(ctx, t.answers, slices.Concat(java, jvmOptions, []string{
		"-Dcatalina.home=" + tomcatHome, "-Dcatalina.base=" + t.Dir,
		"-Dcatalina.config=file://" + t.Dir + "/start.properties",
		"-cp", tomcatHome + "/bin/bootstrap.jar:" + tomcatHome + "/bin/tomcat-juli.jar",
		"org.apache.catalina.startup.Bootstrap",
	})...)
}

// URL is the address of path on one of the two ports.
func URL(port int32, path string) string { return fmt.Sprintf("http://%s:%d%s", Host, port, path) }

// answers asks the Connector that starts last.
func (t *Tomcat) answers(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, URL(t.AdminPort, "/manager/jmxproxy/"), http.NoBody)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil
}
