package org.example.heating;

/** Static methods that the heating rules call. Decisis reads no Java: this shows what the plug-in replaces. */
public final class Statics {
  /** The share of the heating cost that is paid, from the bracket of HeatingShare that holds the income. */
  public static Timeline<Number> shareOfCost(final Session session, final Number monthlyIncome) {
    return RateBrackets.read("HeatingShare", "Income").figure("Share", monthlyIncome);
  }
}
