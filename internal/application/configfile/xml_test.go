package configfile

import (
	"strings"
	"testing"
)

const (
	maxThreads     = "//Connector/@maxThreads"
	sessionTimeout = "/web-app/session-config/session-timeout"
)

func serverXML(service string) string {
	return "<?xml version='1.0' encoding='ISO-8859-1'?>\n<!-- Café -->\n<Server port=\"${shutdown.port}\">\n" +
		"<Service>\n" + service +
		"\n<Valve pattern=\"%h &quot;%r&quot; > &#65;\" password='" + secret + "'/>\n</Service>\n</Server>\n"
}

func webXML(session string) string {
	return "<web-app xmlns=\"https://jakarta.ee/xml/ns/jakartaee\">\n<session-config>\n" + session +
		"\n</session-config>\n</web-app>"
}

var twoConnectors = serverXML("<Connector port=\"8080\" maxThreads=\"1\"/>\n<Connector port=\"8443\"\n" +
	"  secure='true' maxThreads=\"«2→3»\"></Connector>")

var xmlEdits = []editCase{
	{
		name: "multi-line tag", path: maxThreads,
		text: serverXML("<Connector port=\"8080\"\n   note='maxThreads=\"9\"'\n   maxThreads = '«200→50»'\n/>"),
	},
	{
		name: "commented twin", path: maxThreads,
		text: serverXML("<!-- <Connector maxThreads=\"1\"/> -->\n<Connector/><Connector maxThreads=\"«2→3»\"/>"),
	},
	{name: "by attribute", path: "/Server/Service/Connector[@port='8443']/@maxThreads", text: twoConnectors},
	{name: "by number", path: "/*//Connector[@port=8443]/@maxThreads", text: twoConnectors},
	{name: "by position", path: "//Service/Connector[2]/@maxThreads", text: twoConnectors},
	{name: "by presence", path: "//Connector[@secure][1]/@maxThreads", text: twoConnectors},
	{name: "by absence", path: "//C[not(@secure)]/@n", text: `<S><C n="«1→2»"/><C secure="" n="1"/></S>`},
	{name: "by child", path: `//init-param[param-name="b"]/param-value/text()`,
		text: "<s><init-param><param-name>a</param-name><param-value>1</param-value></init-param>" +
			"<init-param><param-name> b </param-name><param-value>«2→3»</param-value></init-param></s>"},
	{name: "element", path: sessionTimeout, text: webXML("<session-timeout>«30→5»</session-timeout>")},
	{
		name: "padded element", path: sessionTimeout,
		text: webXML("<session-timeout>\n  <!-- minutes -->\n  «30→5»\n</session-timeout>"),
	},
	{name: "CDATA", path: sessionTimeout, text: webXML("<session-timeout><![CDATA[«30→a<b»]]></session-timeout>")},
	{name: "empty element", path: sessionTimeout, text: webXML("<session-timeout>«→5»</session-timeout>")},
	{name: "self-closed element", path: "//b", text: "<a xmlns:x='u'><x:b «/>→>5</x:b>»</a>", write: "5"},
	{name: "prefixed attribute", path: "//bean/@p:size", text: `<bean size="1" p:size="«2→3»"/>`},
	{name: "entities", path: "/a/@b", text: `<a b="«&lt;&#x41;&amp;→&#34;/&#62;&#233;»"/>`, read: "<A&", write: `"/>é`},
	{
		name: "declared entity", path: "/a/@b",
		text: "<!DOCTYPE a [\n<!ENTITY hosts SYSTEM \"hosts.xml\">\n]>\n<a b=\"«1→2»\">&hosts;</a>",
	},
	{name: "XML 1.1 in UTF-16", path: "/a", text: `<?xml version="1.1" encoding="UTF-16"?><a>«1→2»</a>`},
}

func TestXML(t *testing.T) {
	checkEdits(t, XML, xmlEdits)
	stock := serverXML("<!-- A <b>pool</b> & more -->\n<Connector port=\"8080\"\n  redirectPort=\"8443\"«→ " +
		"maxThreads=\"7\"»\n  />\n<!--\n<Connector port=\"8443\" maxThreads=\"150\">\n</Connector>\n-->")
	checkAdds(t, XML, []editCase{
		{name: "as Tomcat ships it", path: maxThreads, text: stock},
		{name: "open tag", path: "/a/@b", text: `<a«→ b="7"»></a>`},
	})
	checkRefusals(t, XML, []refusal{
		{
			name: "as Tomcat ships it", path: maxThreads, text: editCase{text: stock}.before(),
			want: ErrCommentedOut, says: "line 10",
		},
		{
			name: "commented element", path: sessionTimeout,
			text: webXML("<!-- <session-timeout>1</session-timeout> -->"), want: ErrCommentedOut, says: "line 3",
		},
		{name: "missing", path: maxThreads, text: serverXML("<Connector/>"), want: ErrMissing},
		{name: "empty", path: maxThreads, want: ErrMissing},
		{
			name: "two connectors", path: maxThreads, text: editCase{text: twoConnectors}.before(), want: ErrAmbiguous,
			says: "lines 5, 7",
		},
		{
			name: "many", path: "//b", text: "<a>" + strings.Repeat("<b/>\n", 9) + "</a>", want: ErrAmbiguous,
			says: "lines 1, 2, 3, 4, 5, ...",
		},
		{name: "repeated attribute", path: "/a/@b", text: "<a b='1'\nb='2'/>", want: ErrAmbiguous, says: "lines 1, 2"},
		{
			name: "placeholder", path: maxThreads, text: serverXML(`<Connector maxThreads="${threads:-200}"/>`),
			want: ErrAmbiguous, says: "placeholder",
		},
		{
			name: "entity", path: "/a", text: `<!DOCTYPE a [<!ENTITY n "5">]><a>&n;</a>`,
			want: ErrAmbiguous, says: "entity",
		},
		{name: "not a leaf", path: "//session-config", text: webXML("<a/>"), want: ErrAmbiguous, says: "line 2"},
		{name: "unclosed", path: maxThreads, text: serverXML("<" + secret + ">"), want: ErrMalformed, says: "line 7"},
		{
			name: "bare ampersand", path: "/a/@b", text: "<a b='1'\n url='x&" + secret + "'/>",
			want: ErrMalformed, says: "line 2",
		},
	})
	checkRefusedAdds(t, XML, []refusal{
		{
			name: "two connectors", path: maxThreads, text: serverXML("<Connector/>\n<Connector/>"), want: ErrAmbiguous,
			says: "lines 5, 6",
		},
		{name: "no element", path: maxThreads, text: serverXML(""), want: ErrMissing, says: "add the element"},
		{name: "element", path: sessionTimeout, text: webXML(""), want: ErrMissing, says: "add the element"},
	})
}
