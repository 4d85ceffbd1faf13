import jakarta.servlet.annotation.*;
import jakarta.servlet.http.*;
import java.io.IOException;
import org.jolokia.backend.BackendManager;
import org.jolokia.config.Configuration;
import org.jolokia.http.HttpRequestHandler;
import org.jolokia.util.QuietLogHandler;
import org.json.simple.JSONAware;

/** Serves Jolokia's own request handler. Debian's AgentServlet needs javax.servlet, which Tomcat 10 lacks. */
public class App {
    @WebServlet("/*")
    @ServletSecurity(@HttpConstraint(rolesAllowed = "manager-jmx"))
    public static class Agent extends HttpServlet {
        private final Configuration config = new Configuration(org.jolokia.config.ConfigKey.AGENT_ID, "test");
        private final QuietLogHandler log = new QuietLogHandler();
        private final HttpRequestHandler handler = new HttpRequestHandler(config, new BackendManager(config, log), log);

        @Override
        protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
            JSONAware reply;
            try {
                reply = handler.handlePostRequest(request.getRequestURI(), request.getInputStream(), "UTF-8", null);
            } catch (RuntimeException e) {
                reply = handler.handleThrowable(e);
            }
            response.getWriter().write(reply.toJSONString());
        }
    }
}
