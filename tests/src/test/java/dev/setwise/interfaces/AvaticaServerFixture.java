package dev.setwise.interfaces;

import dev.setwise.server.service.ServerLimits;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/**
 * Base class for tests that access their {@link InterfaceTestEnvironment} through a running server.
 */
abstract class AvaticaServerFixture extends InterfaceFixture {
  EmbeddedAvaticaServer avaticaServer;

  @BeforeAll
  void startServer() throws IOException {
    avaticaServer = new EmbeddedAvaticaServer(environment, ServerLimits.DEFAULT, null);
  }

  @AfterAll
  void stopServer() {
    avaticaServer.close();
  }
}
