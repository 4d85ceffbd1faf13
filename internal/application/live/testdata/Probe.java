import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.*;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/** Shows what settings really do, without JMX. */
public class App {
    /** Answers with a new session's timeout in seconds. */
    @WebServlet("/session")
    public static class Session extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            response.getWriter().print(request.getSession().getMaxInactiveInterval());
        }
    }

    /** Holds its thread for a while, and answers with how many requests were running when it began. */
    @WebServlet("/hold")
    public static class Hold extends HttpServlet {
        private final AtomicInteger running = new AtomicInteger();

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            response.getWriter().print(running.incrementAndGet());
            try {
                Thread.sleep(100);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } finally {
                running.decrementAndGet();
            }
        }
    }
}
