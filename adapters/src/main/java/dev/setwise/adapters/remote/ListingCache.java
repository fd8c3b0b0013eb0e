package dev.setwise.adapters.remote;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * The listings and attributes that one name resolution has read. It answers the repeated questions
 * about each entry, which would each be a round trip. It is not thread-safe.
 */
final class ListingCache {
  final Map<String, Map<String, RemoteAttributes>> listingsByKey = new HashMap<>();
  final Map<String, Optional<RemoteAttributes>> attributesByKey = new HashMap<>();

  /** Adds the listings of {@code directory} and its descendants, given all their entries. */
  void addTree(RemotePath directory, Map<String, RemoteAttributes> entries) {
    Map<String, Map<String, RemoteAttributes>> listings = new HashMap<>();
    listings.put(directory.getKey(), new HashMap<>());
    entries.forEach((relativePath, attributes) -> {
      RemotePath path = directory.resolve(relativePath);
      listings
          .computeIfAbsent(Objects.requireNonNull(path.getParent()).getKey(), _ -> new HashMap<>())
          .put(String.valueOf(path.getFileName()), attributes);
      if (attributes.isDirectory()) {
        listings.putIfAbsent(path.getKey(), new HashMap<>());
      }
    });
    listingsByKey.putAll(listings);
  }
}
