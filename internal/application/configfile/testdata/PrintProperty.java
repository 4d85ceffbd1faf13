import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Properties;

/** Reads NUL-terminated texts and prints property "a" of each in hex, or "-" if it has none. */
class PrintProperty {
  public static void main(String[] args) throws Exception {
    for (String text : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\0")) {
      Properties properties = new Properties();
      properties.load(new StringReader(text));
      String value = properties.getProperty("a");
      System.out.println(value == null ? "-" : "=" + HexFormat.of().formatHex(value.getBytes(StandardCharsets.UTF_8)));
    }
  }
}
