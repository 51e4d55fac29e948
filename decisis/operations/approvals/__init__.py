"""Steps for which a tenant wants a second person. `docs/identity.md` is the manual.

Such an operation makes its usual checks, and then calls `proposals.require` with the exact terms of what it is about to
do. That stores them and stops it. When another person approves, `deciding` calls the same operation again from those
terms, and this time `require` lets it pass if they have not changed.
"""
