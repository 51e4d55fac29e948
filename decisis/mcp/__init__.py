"""The packs' decisions and `ask`, offered to any agent over the Model Context Protocol."""
