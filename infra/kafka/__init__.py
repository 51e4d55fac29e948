"""Topics, clients, the transactional runner and the registrar."""
