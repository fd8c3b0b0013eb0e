package dev.setwise.adapters.remote;

import com.google.common.base.Throwables;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Instantiates a store by name. Its libraries are on the class path of a Maven project. The
 * launcher and the driver's jar instead find them in {@code lib/remote}, because every jar on the
 * class path adds to the startup time.
 */
final class StoreLoader {
  private static final String PACKAGE = StoreLoader.class.getPackageName();

  /** The library directory, relative to that of the launcher's jars and of each driver jar. */
  private static final List<String> LIBRARY_DIRECTORIES =
      List.of("remote", "lib/remote", "../lib/remote");

  private static @Nullable ClassLoader libraryLoader;

  private StoreLoader() {}

  static RemoteStore createStore(RemoteConfig config) {
    String className = PACKAGE + (config.isS3() ? ".s3.S3Store" : ".sftp.SftpStore");
    try {
      return Class.forName(className, true, getLibraryLoader())
          .asSubclass(RemoteStore.class)
          .getConstructor(RemoteConfig.class)
          .newInstance(config);
    } catch (ReflectiveOperationException | LinkageError | IOException | URISyntaxException e) {
      if (e.getCause() instanceof SetwiseException cause) {
        throw cause;
      }
      throw new SetwiseException(
              SqlState.SYSTEM_ERROR,
              "server %s: cannot load the %s libraries: %s"
                  .formatted(config.serverName(), config.scheme(), Throwables.getRootCause(e)),
              e)
          .withHint("Copy the directory lib/remote of Setwise beside the driver's jar.");
    }
  }

  private static synchronized ClassLoader getLibraryLoader()
      throws IOException, URISyntaxException {
    if (libraryLoader != null) {
      return libraryLoader;
    }
    CodeSource source = StoreLoader.class.getProtectionDomain().getCodeSource();
    URL ownJar = source == null ? null : source.getLocation();
    if (ownJar != null && ownJar.getProtocol().equals("file")) {
      // The launcher runs a merged copy of its jars, and names their directory.
      String launcherDirectory = System.getProperty("setwise.lib");
      Path jarDirectory =
          launcherDirectory != null
              ? Path.of(launcherDirectory)
              : Path.of(ownJar.toURI()).resolveSibling("");
      for (String name : LIBRARY_DIRECTORIES) {
        Path directory = jarDirectory.resolve(name);
        if (Files.exists(directory.resolve("sshd-sftp.jar"))) {
          List<URL> urls = new ArrayList<>(List.of(ownJar));
          try (DirectoryStream<Path> jars = Files.newDirectoryStream(directory, "*.jar")) {
            for (Path jar : jars) {
              urls.add(jar.toUri().toURL());
            }
          }
          libraryLoader = new LibraryLoader(urls);
          return libraryLoader;
        }
      }
    }
    return StoreLoader.class.getClassLoader();
  }

  /** Defines the stores' classes itself, so that they link against its libraries. */
  private static final class LibraryLoader extends URLClassLoader {
    LibraryLoader(List<URL> urls) {
      super(urls.toArray(URL[]::new), StoreLoader.class.getClassLoader());
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (!name.startsWith(PACKAGE + ".s3.") && !name.startsWith(PACKAGE + ".sftp.")) {
        return super.loadClass(name, resolve);
      }
      synchronized (getClassLoadingLock(name)) {
        Class<?> loadedClass = findLoadedClass(name);
        return loadedClass != null ? loadedClass : findClass(name);
      }
    }
  }
}
