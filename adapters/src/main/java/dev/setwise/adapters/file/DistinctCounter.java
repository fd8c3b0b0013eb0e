package dev.setwise.adapters.file;

/** Estimates the number of distinct values with HyperLogLog, to within a few percent. */
final class DistinctCounter {
  private static final int PRECISION_BITS = 11;

  private final byte[] registers = new byte[1 << PRECISION_BITS];

  void addHash(long hash) {
    long mixedHash = (hash ^ (hash >>> 32)) * 0x9e3779b97f4a7c15L;
    mixedHash = (mixedHash ^ (mixedHash >>> 29)) * 0xbf58476d1ce4e5b9L;
    int registerIndex = (int) (mixedHash >>> (Long.SIZE - PRECISION_BITS));
    int rank = Long.numberOfLeadingZeros(mixedHash << PRECISION_BITS | 1) + 1;
    if (rank > registers[registerIndex]) {
      registers[registerIndex] = (byte) rank;
    }
  }

  void addAll(DistinctCounter other) {
    for (int i = 0; i < registers.length; i++) {
      registers[i] = (byte) Math.max(registers[i], other.registers[i]);
    }
  }

  double estimateCount() {
    double sum = 0;
    int emptyCount = 0;
    for (byte rank : registers) {
      sum += Double.longBitsToDouble((long) (Double.MAX_EXPONENT - rank) << 52); // 2^-rank
      emptyCount += rank == 0 ? 1 : 0;
    }
    double registerCount = registers.length;
    double rawEstimate = 0.721 * registerCount * registerCount / sum;
    return Math.rint(
        rawEstimate < 2.5 * registerCount && emptyCount > 0
            ? registerCount * Math.log(registerCount / emptyCount)
            : rawEstimate);
  }
}
