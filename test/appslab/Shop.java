import com.sun.management.HotSpotDiagnosticMXBean;
import jakarta.servlet.ServletException;
import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.*;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.security.*;
import java.sql.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.Collectors;

public class App {
    /** Prices a basket from the database, waits for a payment service, renders a page and sometimes orders. */
    @WebServlet(value = "/basket", loadOnStartup = 1)
    public static class Basket extends HttpServlet {
        private static final int ITEMS = Integer.getInteger("shop.items"), BASKET = 20, PAYMENT_MILLIS = 40;
        private static final byte[] PAGE = new byte[224 << 10];

        private final Driver driver = new org.mariadb.jdbc.Driver();
        private final Semaphore connections = new Semaphore(16, true);
        private final Queue<Connection> idle = new ConcurrentLinkedQueue<>();

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
            try {
                long total = price();
                Thread.sleep(PAYMENT_MILLIS);
                byte[] page = MessageDigest.getInstance("SHA-256").digest(PAGE);
                response.getWriter().print(total + " " + HexFormat.of().formatHex(page));
            } catch (SQLException | InterruptedException | NoSuchAlgorithmException e) {
                response.setStatus(HttpServletResponse.SC_SERVICE_UNAVAILABLE);
                log(e.toString());
            }
        }

        private long price() throws SQLException, InterruptedException {
            var random = ThreadLocalRandom.current();
            String ids = random.ints(BASKET, 1, ITEMS + 1).mapToObj(Integer::toString).collect(Collectors.joining(","));
            connections.acquire();
            try {
                Connection connection = idle.poll();
                if (connection == null) {
                    connection = driver.connect(System.getProperty("shop.database"), new Properties());
                }
                long total;
                try (var statement = connection.createStatement();
                     var rows = statement.executeQuery("SELECT SUM(price) FROM item WHERE id IN (" + ids + ")")) {
                    rows.next();
                    total = rows.getLong(1);
                    if (random.nextInt(10) == 0) {
                        statement.executeUpdate("UPDATE item SET stock = stock - 1 WHERE id = " + random.nextInt(1, ITEMS + 1));
                    }
                } catch (SQLException e) {
                    connection.close();
                    throw e;
                }
                idle.add(connection);
                return total;
            } finally {
                connections.release();
            }
        }
    }

    /** Answers with the JVM's real heap limit in bytes. */
    @WebServlet("/heap")
    public static class Heap extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            var jvm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
            response.getWriter().print(jvm.getVMOption("MaxHeapSize").getValue());
        }
    }
}
