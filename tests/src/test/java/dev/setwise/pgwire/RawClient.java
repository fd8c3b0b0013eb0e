package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;

import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.ScramMechanism;
import com.ongres.scram.common.StringPreparation;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Base64;

/** A client that sends any bytes, for the cases that no driver produces. */
final class RawClient implements AutoCloseable {
  static final int PROTOCOL_3_0 = 3 << 16;

  private final Socket socket;
  private final DataInputStream in;

  /** The body of the last message, in ISO 8859-1. */
  String lastBody = "";

  RawClient(int port) throws IOException {
    socket = new Socket(InetAddress.getLoopbackAddress(), port);
    socket.setSoTimeout(60_000);
    socket.setTcpNoDelay(true);
    in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
  }

  /** Encodes a message. A string is terminated, and the type 0 is omitted. */
  static byte[] encodeMessage(char type, Object... fields) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream body = new DataOutputStream(bytes);
    for (Object field : fields) {
      switch (field) {
        case Integer value -> body.writeInt(value);
        case Short value -> body.writeShort(value);
        case String text -> body.write((text + "\0").getBytes(StandardCharsets.UTF_8));
        default -> body.write((byte[]) field);
      }
    }
    ByteBuffer message = ByteBuffer.allocate(bytes.size() + (type == 0 ? 4 : 5));
    return (type == 0 ? message : message.put((byte) type))
        .putInt(bytes.size() + 4)
        .put(bytes.toByteArray())
        .array();
  }

  void sendMessage(char type, Object... fields) throws IOException {
    sendBytes(encodeMessage(type, fields));
  }

  void sendBytes(byte[] bytes) throws IOException {
    socket.getOutputStream().write(bytes);
  }

  /** Returns the types of the messages up to one of {@code lastTypes}, or to the end of input. */
  String readUntil(String lastTypes) throws IOException {
    StringBuilder types = new StringBuilder();
    for (int type = in.read(); type >= 0; type = in.read()) {
      types.append((char) type);
      lastBody = new String(in.readNBytes(in.readInt() - 4), StandardCharsets.ISO_8859_1);
      if (lastTypes.indexOf(type) >= 0) {
        break;
      }
    }
    return types.toString();
  }

  /** Ends the output, and reads until the server closes the connection. */
  void readToEnd() throws IOException {
    try {
      socket.shutdownOutput();
      in.transferTo(OutputStream.nullOutputStream());
    } catch (SocketException reset) {
      // The server closed the connection with unread input.
    }
  }

  RawClient logIn(String user) throws IOException {
    sendMessage('\0', PROTOCOL_3_0, "user", user, "");
    readUntil("R");
    byte[] clientFirst = "n,,n=,r=abc".getBytes(StandardCharsets.UTF_8);
    sendMessage('p', "SCRAM-SHA-256", clientFirst.length, clientFirst);
    readUntil("R");
    String serverFirst = lastBody.substring(4);
    String[] fields = serverFirst.split(",[si]=", -1);
    ScramMechanism mechanism = ScramMechanism.SCRAM_SHA_256;
    byte[] clientKey =
        ScramFunctions.clientKey(
            mechanism,
            ScramFunctions.saltedPassword(
                mechanism,
                StringPreparation.NO_PREPARATION,
                EmbeddedPgWireServer.PASSWORD.toCharArray(),
                Base64.getDecoder().decode(fields[1]),
                Integer.parseInt(fields[2])));
    String finalPrefix = "c=biws," + fields[0];
    byte[] proof =
        ScramFunctions.clientProof(
            clientKey,
            ScramFunctions.clientSignature(
                mechanism,
                ScramFunctions.storedKey(mechanism, clientKey),
                "n=,r=abc," + serverFirst + "," + finalPrefix));
    sendMessage(
        'p',
        (Object)
            (finalPrefix + ",p=" + Base64.getEncoder().encodeToString(proof))
                .getBytes(StandardCharsets.UTF_8));
    assertThat(readUntil("Z")).endsWith("Z");
    return this;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
