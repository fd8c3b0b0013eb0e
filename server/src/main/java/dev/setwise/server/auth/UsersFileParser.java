package dev.setwise.server.auth;

import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;

/**
 * Parses a users file. An error reports the source position but not the line's text, which may
 * contain a password.
 *
 * <pre>
 * users:
 *   ana: {password: "SCRAM-SHA-256$...", contexts: [test, prod], write: [test]}
 * </pre>
 */
final class UsersFileParser {
  private final Path file;
  private final List<String> contexts;

  UsersFileParser(Path file, List<String> contexts) {
    this.file = file;
    this.contexts = contexts;
  }

  Map<String, UserAuthenticator.Account> readAccounts() {
    Node root = parseYaml();
    Map<String, UserAuthenticator.Account> accounts = new LinkedHashMap<>();
    Node users = root == null ? null : parseEntries(root, List.of("users")).get("users");
    if (users != null) {
      parseEntries(users, null)
          .forEach((name, entry) -> accounts.put(name, parseAccount(name, entry)));
    }
    if (accounts.isEmpty()) {
      throw new SetwiseException(SqlState.CONFIG_FILE_ERROR, file + " has no users");
    }
    return accounts;
  }

  private @Nullable Node parseYaml() {
    try {
      return new Yaml().compose(new StringReader(Files.readString(file)));
    } catch (CharacterCodingException e) {
      throw new SetwiseException(SqlState.CONFIG_FILE_ERROR, file + " is not UTF-8 text", e);
    } catch (IOException e) {
      throw IoErrors.translateException("read", file, e);
    } catch (MarkedYAMLException e) {
      throw createError(e.getProblemMark(), "this is not valid YAML");
    } catch (YAMLException e) {
      throw new SetwiseException(SqlState.CONFIG_FILE_ERROR, file + " is not valid YAML");
    }
  }

  private UserAuthenticator.Account parseAccount(String name, Node entry) {
    Map<String, Node> properties =
        parseEntries(entry, List.of("password", "contexts", "write", "grants"));
    PasswordHash hash =
        properties.get("password") instanceof ScalarNode text
            ? PasswordHash.parseHash(text.getValue())
            : null;
    if (hash == null) {
      throw createError(entry.getStartMark(), "user " + name + " needs a hashed password")
          .withHint("Generate a hash with: setwise password");
    }
    List<String> readable = parseContextNames(properties.get("contexts"), contexts, "the topology");
    if (readable.isEmpty() || name.contains(":")) {
      throw createError(entry.getStartMark(), "a user needs contexts, and a name with no colon");
    }
    List<String> writable = parseContextNames(properties.get("write"), readable, "user " + name);
    return new UserAuthenticator.Account(
        new User(name, readable, writable, parseGrants(properties.get("grants"))), hash);
  }

  private @Nullable List<String> parseGrants(@Nullable Node listNode) {
    return listNode == null ? null : listItems(listNode).stream().map(this::parseScalar).toList();
  }

  private static List<Node> listItems(Node listNode) {
    return listNode instanceof SequenceNode items ? items.getValue() : List.of(listNode);
  }

  private List<String> parseContextNames(
      @Nullable Node listNode, List<String> validContexts, String owner) {
    List<String> names = new ArrayList<>();
    if (listNode != null) {
      for (Node item : listItems(listNode)) {
        String name = parseScalar(item);
        if (!validContexts.contains(name)) {
          throw createError(item.getStartMark(), owner + " has no context \"" + name + "\"")
              .withHint("Valid contexts are: " + String.join(", ", validContexts) + ".");
        }
        names.add(name);
      }
    }
    return List.copyOf(names);
  }

  private Map<String, Node> parseEntries(Node node, @Nullable List<String> allowedKeys) {
    if (!(node instanceof MappingNode mapping)) {
      throw createError(node.getStartMark(), "expected keys with values here");
    }
    Map<String, Node> entries = new LinkedHashMap<>();
    for (NodeTuple entry : mapping.getValue()) {
      String key = parseScalar(entry.getKeyNode());
      if (allowedKeys != null && !allowedKeys.contains(key)) {
        throw createError(entry.getKeyNode().getStartMark(), "this key is not known")
            .withHint("The keys here are " + String.join(", ", allowedKeys) + ".");
      } else if (entries.put(key, entry.getValueNode()) != null) {
        throw createError(entry.getKeyNode().getStartMark(), "\"" + key + "\" is given twice");
      }
    }
    return entries;
  }

  private String parseScalar(Node node) {
    if (node instanceof ScalarNode scalar) {
      return scalar.getValue();
    }
    throw createError(node.getStartMark(), "expected a name here");
  }

  private SetwiseException createError(Mark mark, String message) {
    return new SetwiseException(SqlState.CONFIG_FILE_ERROR, message)
        .withPosition(
            new SourcePosition(file.toString(), mark.getLine() + 1, mark.getColumn() + 1, 1, ""));
  }
}
