package dev.setwise.server.pgwire;

import dev.setwise.server.auth.UserAuthenticator;
import dev.setwise.server.service.AdmissionController;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** What every connection shares with the other connections, and with the HTTP server. */
public record PgWireServices(
    EngineRegistry engines,
    UserAuthenticator users,
    ServerLimits limits,
    AdmissionController admission,
    @Nullable SSLContext tls,
    Consumer<Throwable> internalErrorHandler) {}
