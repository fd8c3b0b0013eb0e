package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.server.cli.CommandEnvironment;
import dev.setwise.server.cli.Main;
import dev.setwise.server.cli.SignalHandler;
import dev.setwise.server.init.SourceUrl;
import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests {@code setwise init}. */
class InitCommandTest extends WarehouseFixture {
  @TempDir Path directory;

  private TestWarehouse.CommandOutput runInit(String source) {
    StringWriter err = new StringWriter();
    CommandEnvironment terminal =
        new CommandEnvironment(
            InputStream.nullInputStream(),
            new StringWriter(),
            new PrintWriter(err),
            Map.of(),
            new SignalHandler());
    return new TestWarehouse.CommandOutput(
        Main.run(terminal, "init", "--from-source", source, directory.toString()),
        "",
        err.toString());
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria", "lite", "inbox"})
  void writesProjectThatRuns(String schema) throws IOException {
    TestDatabase database = schema.equals("pg") ? warehouse.postgresql : warehouse.mariadb;
    if (schema.equals("inbox")) {
      warehouse.writeFile("inbox/order.csv", "id,user,Net Total\n1,a,2\n");
    } else {
      warehouse.executeDirectly(
          schema,
          "CREATE TABLE \"order\" (id int PRIMARY KEY, \"user\" text, \"Net Total\" int); INSERT INTO \"order\" VALUES (1, 'a', 2)"
              .replace('"', schema.equals("maria") ? '`' : '"'));
    }
    String source =
        switch (schema) {
          case "pg" ->
              database
                  .getJdbcUrl()
                  .replace(
                      "jdbc:postgresql://",
                      "postgresql://" + database.getUser() + ":" + database.getPassword() + "@");
          case "maria" ->
              database.getJdbcUrl()
                  + (database.getJdbcUrl().contains("?") ? "&" : "?")
                  + "user="
                  + database.getUser()
                  + "&password="
                  + database.getPassword();
          case "lite" -> "jdbc:sqlite:" + warehouse.homeDirectory.resolve("lite.db");
          default -> warehouse.homeDirectory.resolve("inbox").toString();
        };

    assertThat(runInit(source).err()).contains("setwise run --create mappings");

    Path topology = directory.resolve("setwise.yaml");
    assertThat(Files.readString(topology)).doesNotContain("password=", "@");
    Map<String, String> environment = Map.of("SOURCE_PASSWORD", database.getPassword());
    for (String expectedCounts : List.of("1 inserted", "0 inserted, 0 updated, 0 deleted")) {
      assertThat(
              TestWarehouse.runCommandWithTopology(
                      topology,
                      environment,
                      "run",
                      "--create",
                      directory.resolve("mappings").toString())
                  .err())
          .contains("Done: 1 mapping, 1 read, " + expectedCounts);
    }
    assertThat(runInit(source).err()).contains("setwise.yaml already exists");
  }

  @Test
  void writesNothingIfSourceCannotBeRead() {
    TestWarehouse.CommandOutput output =
        runInit(
            warehouse.mariadb.server().getJdbcUrl("").replaceFirst("\\?.*", "")
                + "?user="
                + warehouse.mariadb.getUser()
                + "&password=incorrect1");
    assertThat(output.status()).isOne();
    assertThat(output.err()).contains("SOURCE_PASSWORD").doesNotContain("incorrect1");
    assertThat(directory).isEmptyDirectory();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          postgresql://etl:p%40s+s@db:5432/shop?ssl=true | postgresql://db:5432/shop?ssl=true | etl | p@s+s
          postgresql://etl:p@s/s@db/shop | postgresql://db/shop | etl | p@s/s
          mariadb://etl@db/shop | mariadb://db/shop | etl |
          jdbc:postgresql://db:5432/shop?user=etl&password=a@b%26&ssl=true | jdbc:postgresql://db:5432/shop?ssl=true | etl | a@b&
          jdbc:mariadb://db/shop?useSsl=true&PASSWORD=a%26;b | jdbc:mariadb://db/shop?useSsl=true | | a%26;b
          jdbc:h2:tcp://db/shop;USER=etl;PASSWORD=a&b;X=1 | jdbc:h2:tcp://db/shop;X=1 | etl | a&b
          jdbc:oracle:thin:etl/tiger@//db:1521/shop | jdbc:oracle:thin:@//db:1521/shop | etl | tiger
          """)
  void separatesCredentialsFromUrl(String text, String url, String user, String password) {
    assertThat(SourceUrl.parseUrl(text)).isEqualTo(new SourceUrl(url, user, password));
  }
}
