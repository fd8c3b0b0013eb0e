package dev.setwise.server.pgwire;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** A client's messages, with lookahead. */
final class MessageQueue {
  private final Supplier<FrontendMessage> source;
  private final List<FrontendMessage> bufferedMessages = new ArrayList<>();
  private int nextIndex;

  MessageQueue(Supplier<FrontendMessage> source) {
    this.source = source;
  }

  FrontendMessage takeMessage() {
    if (bufferedMessages.isEmpty()) {
      return source.get();
    }
    FrontendMessage message = bufferedMessages.get(nextIndex++);
    if (nextIndex * 2 >= bufferedMessages.size()) {
      bufferedMessages.subList(0, nextIndex).clear();
      nextIndex = 0;
    }
    return message;
  }

  /** Waits for the message that {@code skipCount} others precede, and returns a view of it. */
  FrontendMessage peekMessage(int skipCount) {
    while (bufferedMessages.size() <= nextIndex + skipCount) {
      bufferedMessages.add(source.get());
    }
    FrontendMessage message = bufferedMessages.get(nextIndex + skipCount);
    return new FrontendMessage(message.type(), message.body().duplicate());
  }
}
