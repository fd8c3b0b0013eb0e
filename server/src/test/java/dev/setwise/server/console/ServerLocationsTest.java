package dev.setwise.server.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.spi.ServerConfig;
import java.time.ZoneOffset;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerLocationsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          jdbc:postgresql://db:5432/shop?user=ana&password=secret@1 | db:5432/shop
          jdbc:postgresql://a:1,[::1]:2/shop?sslpassword=secret | a:1,[::1]:2/shop
          jdbc:postgresql:shop?password=secret | shop
          jdbc:mariadb://ana:se@cr/et@db/crm | db/crm
          jdbc:mariadb://ana:12?secret@db/crm | ''
          jdbc:mariadb://ana:x@secret?a=b@db/crm | ''
          jdbc:mariadb:sequential://db | db
          jdbc:mysql://(host=db,password=secret)/crm | db
          jdbc:oracle:thin:ana/secret@db:1521:ORCL | db:1521:ORCL
          jdbc:oracle:thin:ana/secret@//db:1521/sales | db:1521/sales
          jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(HOST=db)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=sales))) | db 1521 sales
          jdbc:sqlserver://db:1433;databaseName=crm;password={a;database=secret;} | db:1433 crm
          jdbc:db2://db:50000/crm:password=secret; | db:50000/crm
          jdbc:h2:/data/crm;PASSWORD=secret | /data/crm
          jdbc:sqlite:/data/a@b?.db | /data/a@b?.db
          sftp://ana:secret@files:22/drop | sftp://files:22/drop
          jdbc:calcite:model=inline:{password:secret} | ''
          jdbc:unknown:secret | ''
          """)
  void showsLocationWithoutSecrets(String url, String expected) {
    ServerConfig server =
        new ServerConfig("s", url, null, "ana", "secret", false, Map.of(), ZoneOffset.UTC);
    assertThat(ServerLocations.formatLocation(server)).isEqualTo(expected);
  }
}
