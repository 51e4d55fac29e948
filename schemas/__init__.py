"""The contracts that every other package shares: messages, stored records, codes and limits."""
